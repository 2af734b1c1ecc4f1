"""A full Ceph cluster defers what takes space, at once, and lets mail be deleted."""

import os
import subprocess
import time
import unittest

from rig.ceph import Ceph
from rig.checks import wait_until
from rig.program import TOOLS
from support.messages import letter, without_trace
from support.store import StoreTest

SAVED = ["250 2.0.0"]
PROMPT = 10  # Seconds. A write that the cluster holds up would take the whole timeout.
OPERATION_TIMEOUT = 60


class FullCluster(StoreTest):
    """It has a cluster of its own, since a pool's quota needs a ceph-mgr. The full ratio sets the same flag."""

    def setUp(self):
        super().setUp()
        top = self.directory / "ceph"
        subprocess.check_output([TOOLS / "ceph-cluster", "start", top, "--osds", "1"])
        self.addCleanup(subprocess.run, [TOOLS / "ceph-cluster", "stop", top], check=True)
        self.cluster = Ceph(top / "ceph.conf")
        self.cluster.ceph("config", "set", "osd", "osd_heartbeat_interval", "1")  # How often it looks at its disk.
        self.configure(f"{self.cluster.setting}\nceph.operation_timeout_seconds = {OPERATION_TIMEOUT}\n")

    def set_full(self, is_full):
        for name, usual in [("nearfull", "0.85"), ("backfillfull", "0.9"), ("full", "0.95")]:
            self.cluster.ceph("osd", f"set-{name}-ratio", "0.0001" if is_full else usual)
        wait_until(lambda: self.cluster.ceph("osd", "pool", "ls", "detail").count(",full") == 3 * is_full)

    def blobs(self):
        return self.cluster.rados("mail-data", "--all", "ls").count("blob/")

    def promptly(self, action, *arguments, **options):
        began = time.monotonic()
        result = action(*arguments, **options)
        self.assertLess(time.monotonic() - began, PROMPT, arguments)
        return result

    def test_only_deleting_works_until_there_is_room_again(self):
        self.add_user("kim")
        server = self.serve()
        sender, client = server.lmtp(), server.imap("kim")
        large = letter(2) + b"0123456789abcd\r\n" * 60_000  # Too small to be packed at once.
        for message in [letter(1), large, letter(3)]:
            self.assertEqual(sender.deliver(message, "kim"), SAVED)
        client.run("CREATE Trash", "SELECT INBOX")
        self.set_full(True)

        self.assertRegex(self.promptly(sender.deliver, letter(4), "kim")[0], r"^45[12] ")
        self.assertEqual(self.promptly(sender.deliver, letter(4), "kim"), ["452 4.3.1"])
        self.assertEqual(self.promptly(self.command, "deliver", "kim", stdin=letter(4))[0], os.EX_TEMPFAIL)
        for command in ["STORE 1 +FLAGS (later)", "COPY 1 Trash", "CREATE More"]:
            self.assertEqual(self.promptly(client.refusal, command), "NO UNAVAILABLE", command)
        for command in ["STORE 3 +FLAGS (\\Deleted)", "EXPUNGE"]:
            self.promptly(client.ok, command)
        self.assertTrue(list(map(without_trace, self.promptly(server.messages, "kim"))) == [letter(1), large])

        # Also a server that starts on the full cluster.
        self.promptly(server.stop)
        server = self.promptly(self.serve)
        sender, client = server.lmtp(), server.imap("kim")
        for command in ["SELECT INBOX", "STORE 2 +FLAGS (\\Deleted)", "EXPUNGE"]:
            self.promptly(client.ok, command)
        self.assertRegex(self.promptly(sender.deliver, letter(4), "kim")[0], r"^45[12] ")
        wait_until(lambda: self.blobs() == 1, self.blobs)
        self.assertEqual(self.promptly(self.command, "scrub", "--repair", "--sweep")[0], os.EX_TEMPFAIL)

        self.set_full(False)
        self.promptly(wait_until, lambda: sender.deliver(letter(5), "kim") == SAVED)
        client.run("STORE 1 +FLAGS (later)", "COPY 1 Trash", "CREATE More")
        self.assertEqual(list(map(without_trace, server.messages("kim"))), [letter(1), letter(5)])
        server.stop()
        self.command_json("scrub", "--repair", "--sweep", "--grace", "0")
        self.assertEqual(self.blobs(), 2)


if __name__ == "__main__":
    unittest.main()
