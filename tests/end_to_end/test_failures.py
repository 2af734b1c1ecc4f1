"""Real failures cost no acknowledged mail, and each is explained."""

import itertools
import os
import random
import shutil
import socket
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.checks import TIMEOUT, wait_until
from rig.imap import literal
from support.messages import without_trace
from support.store import StoreTest

SAVED = ["250 2.0.0"]
NO_CONTROLS = bytes.maketrans(b"\0\r\n", b"abc")
RESERVE = 8 << 20  # The default of embedded.reserve_bytes.


def letter(number, size=0):
    return b"Subject: %d\r\n\r\n%s\r\n" % (number, b"%08d" % number * (size // 8))


class Failures(StoreTest):
    def kill_under_load(self):
        user = self.add_user()
        numbers = itertools.count()
        sent, acknowledged = set(), set()

        def send_until_killed(client, progress):
            try:
                for number in numbers:
                    message = letter(number, 400_000 if number % 9 == 0 else 2000)
                    sent.add(message)
                    self.assertEqual(client.deliver(message, user), SAVED)
                    acknowledged.add(message)
                    progress.release()
            except OSError:
                pass

        for deliveries in (1, 10, 40, 90):
            server = self.serve()
            progress = threading.Semaphore(0)
            with ThreadPoolExecutor(4) as pool:
                senders = [pool.submit(send_until_killed, client, progress) for client in [server.lmtp() for _ in range(4)]]
                in_time = all(progress.acquire(timeout=TIMEOUT) for _ in range(deliveries))
                server.kill()
            self.assertEqual([sender.exception() for sender in senders], [None] * 4)
            self.assertTrue(in_time)
        stored = [without_trace(message) for message in self.serve().messages(user)]
        self.assertEqual(len(stored), len(set(stored)))
        self.assertTrue(acknowledged <= set(stored) <= sent)

    def test_kill_9_on_the_embedded_store(self):
        self.kill_under_load()

    def test_kill_9_on_ceph(self):
        self.use_ceph()
        self.kill_under_load()

    def serve_on_tmpfs(self, options):
        self.data.mkdir()
        # In namespaces of its own, any user may mount a small file system.
        mount = f'mount -t tmpfs -o {options} small "$0" && exec "$@"'
        server = self.serve(wrapper=["unshare", "--map-root-user", "--mount", "sh", "-c", mount, self.data])
        self.store = ["--data", Path(f"/proc/{server.process.pid}/root") / self.data.relative_to("/")]
        return server

    def test_a_full_disk_defers_mail_until_there_is_room_again(self):
        server = self.serve_on_tmpfs("size=24m")
        user = self.add_user()
        ballast = self.store[1] / "ballast"
        ballast.write_bytes(bytes(6 << 20))
        client = server.lmtp()
        stored = []
        for size in (1_000_000, 50_000):
            while (reply := client.deliver(letter(len(stored), size), user)) == SAVED:
                stored.append(letter(len(stored), size))
            self.assertEqual(reply, ["452 4.3.1"])
        self.assertGreater(len(stored), 4)
        self.assertIn(f"the disk of {self.data} is full", server.log())
        status, _, complaint = self.command("deliver", user, stdin=letter(0, 1_000_000))
        self.assertEqual(status, 75)
        self.assertIn("is full", complaint)
        self.assertTrue(list(map(without_trace, server.messages(user))) == stored)
        ballast.unlink()
        self.assertEqual(client.deliver(letter(0, 1_000_000), user), SAVED)

    def free_bytes(self):
        return shutil.disk_usage(self.store[1]).free

    def test_a_refused_copy_leaves_the_reserve_for_deleting(self):
        server = self.serve_on_tmpfs("size=128m")
        user = self.add_user()
        client = server.imap(user)
        client.ok("CREATE Trash")
        for _ in range(40):
            client.append("INBOX", *[letter(1)] * 1000)
        self.assertEqual(self.command("index", "update", user)[0], 0)
        self.assertEqual(client.select("INBOX"), 40_000)
        with (self.store[1] / "ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, self.free_bytes() - RESERVE - (1 << 20))
        for _ in range(3):
            self.assertEqual(client.refusal("COPY 1:* Trash"), "NO UNAVAILABLE")
            self.assertGreater(self.free_bytes(), RESERVE * 7 // 8)
        self.assertIn("MESSAGES 0", client.ok("STATUS Trash (MESSAGES)"))
        client.run("STORE 2:* +FLAGS.SILENT (\\Deleted)", "EXPUNGE")
        self.assertEqual(server.messages(user), [letter(1)])

    def test_mail_is_deferred_and_can_be_deleted_when_inodes_run_out(self):
        server = self.serve_on_tmpfs("size=128m,nr_inodes=400")
        user = self.add_user()
        sender, client = server.lmtp(), server.imap(user)
        stored = []
        while (reply := sender.deliver(letter(len(stored)), user)) == SAVED and len(stored) < 400:
            stored.append(letter(len(stored)))
        self.assertEqual(reply, ["452 4.3.1"])
        self.assertGreater(len(stored), 20)
        self.assertIn("it has run out of inodes", server.log())
        self.assertEqual(client.refusal(b"APPEND INBOX" + literal(letter(400, 400_000))), "NO UNAVAILABLE")
        self.assertEqual(list(map(without_trace, server.messages(user))), stored)
        client.run("SELECT INBOX", "STORE 2:* +FLAGS.SILENT (\\Deleted)", "EXPUNGE")
        wait_until(lambda: sender.deliver(letter(401, 400_000), user) == SAVED, server.log)
        self.assertTrue(list(map(without_trace, server.messages(user))) == [letter(0), letter(401, 400_000)])

    def check_that_a_backup_gives_way(self, mount, letters, keep_free, lacking, free_inodes=None):
        server = self.serve_on_tmpfs(mount)
        user, repository = self.add_user(), self.store[1] / "backups"
        self.ok("backup", repository, "--keep-free", keep_free)
        chunks = {*repository.glob("chunks/*/*"), *repository.glob("packs/*")}
        server.imap(user).append("INBOX", *letters)
        for number in range(os.statvfs(repository).f_favail - free_inodes if free_inodes else 0):
            (self.store[1] / f"other{number}").touch()
        status, _, complaint = self.command("backup", repository, "--keep-free", keep_free)
        self.assertEqual(status, os.EX_TEMPFAIL, complaint)
        self.assertRegex(complaint, f"{lacking} are free, .*what the backup had written is removed")
        self.assertEqual({*repository.glob("chunks/*/*"), *repository.glob("packs/*")}, chunks)
        self.assertEqual(server.lmtp().deliver(letter(0, 1_000_000), user), SAVED)
        self.ok("backup", repository, "--verify")
        self.ok("backup", repository, "--keep-free", "1M")

    def test_a_backup_on_the_stores_disk_leaves_room_for_mail(self):
        # Its first 16 MiB fit. All 40 MB would too, but for the store's reserve.
        noise = [letter(it) + random.Random(it).randbytes(4_000_000).translate(NO_CONTROLS) for it in range(10)]
        self.check_that_a_backup_gives_way("size=110m", noise, "28M", "bytes")

    def test_a_backup_on_the_stores_disk_leaves_inodes_for_mail(self):
        self.check_that_a_backup_gives_way("size=128m,nr_inodes=1600", [letter(it) for it in range(20)], "50M", "inodes",
                                           free_inodes=700)

    def test_a_second_server_on_the_directory_is_refused(self):
        user = self.add_user()
        first = self.serve()
        complaint = f"restante: another server is running on {self.data}\n"
        self.assertEqual(self.command("serve", "--imap", "0"), (75, "", complaint))
        self.assertEqual(self.command("deliver", user, stdin=letter(1))[0], 0)
        self.assertEqual(first.messages(user), [letter(1)])

    def test_a_port_in_use_is_named(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            status, output, complaint = self.command("serve", "--lmtp", port)
        self.assertEqual((status, output), (75, ""))
        self.assertIn(port, complaint)

    def test_an_unreachable_cluster_is_named_and_bounces_no_mail(self):
        silent = self.enterContext(socket.socket())
        silent.bind(("127.0.0.1", 0))
        (self.directory / "ceph.conf").write_text(f"[global]\nmon host = v2:127.0.0.1:{silent.getsockname()[1]}\n")
        self.configure('[ceph]\nconf = "ceph.conf"\nconnect_timeout_seconds = 1')
        for arguments, wanted in [(("serve", "--imap", "0"), 69), (("deliver", "kim"), 75)]:
            status, output, complaint = self.command(*arguments, stdin=letter(1))
            self.assertEqual((status, output), (wanted, ""))
            self.assertIn("cannot reach the Ceph cluster of", complaint)


if __name__ == "__main__":
    unittest.main()
