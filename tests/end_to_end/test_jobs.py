"""Maintenance jobs, from the command line and on servers."""

import os
import signal
import time
import unittest

from rig.checks import TIMEOUT, wait_until
from rig.imap import literal
from rig.users import write_users
from support.ceph import OwnPoolsTest
from support.store import StoreTest


class JobTest(StoreTest):
    def job(self, *arguments, status=0):
        return self.command_json("job", *arguments, status=status)


class Jobs(JobTest):
    def setUp(self):
        super().setUp()
        self.add_user("kim")

    def fill(self):
        self.server = self.serve()
        client = self.server.imap("kim")
        client.ok("CREATE Old")
        for subject in ("Invoice", "invoices", "invoise"):
            client.ok(b'APPEND Old "01-Jan-2001 00:00:00 +0000"' + literal(f"Subject: {subject}\r\n\r\n"))
        client.append("INBOX", "Subject: invoice\r\n\r\n")
        return client

    def assert_counts(self, client, **counts):
        for mailbox, count in counts.items():
            self.assertIn(f"(MESSAGES {count})", client.ok(f"STATUS {mailbox} (MESSAGES)"))

    def test_an_expunge_takes_what_its_plan_shows(self):
        client = self.fill()
        self.assertEqual(self.job("plan", "expunge", "kim", "--older-than", "30")["targets"], [])  # They are new there.
        plan = self.job("plan", "expunge", "KIM", "--mailbox", "Old", "--older-than", "0", "--text", "INVOICE")
        time.sleep(1)  # Ages are in seconds.
        self.assertEqual([(it["mailbox"], it["messages"]) for it in plan["targets"]], [("Old", 2)])
        self.assert_counts(client, Old=3, INBOX=1)
        client.append("Old", "Subject: a new invoice\r\n\r\n")
        self.assertEqual(self.job("apply", plan["id"])["state"], "done")
        self.assert_counts(client, Old=2, INBOX=1)

    def test_a_plan_that_has_drifted_changes_nothing(self):
        client = self.fill()
        requests = (["expunge", "kim", "--text", "invoice"], ["mailbox-delete", "kim", "--mailbox", "Old"], ["purge", "kim"])
        plans = [self.job("plan", *request)["id"] for request in requests]
        client.append("Old", "Subject: a new invoice\r\n\r\n")
        for plan in plans:
            self.assertEqual(self.job("apply", plan, status=os.EX_TEMPFAIL)["state"], "drifted")
        self.assert_counts(client, Old=4, INBOX=1)
        self.job("run", *requests[1])
        self.assertNotIn("Old", client.ok('LIST "" *'))

    def test_a_purge_spares_a_new_account_of_the_same_name(self):
        plan = self.job("plan", "purge", "kim")["id"]
        self.job("run", "purge", "kim")
        self.add_user("kim")
        self.assertIn("another account", self.job("apply", plan, status=os.EX_TEMPFAIL)["error"])
        self.assertEqual(self.command("user", "list")[1], "kim\n")

    def test_a_key_names_one_job(self):
        first = self.job("run", "scrub", "kim", "--key", "tonight")
        self.assertEqual(self.job("run", "scrub", "kim", "--key", "tonight"), first)
        self.assertEqual(self.command("job", "run", "purge", "kim", "--key", "tonight")[0], os.EX_CANTCREAT)
        self.assertEqual(self.job("list", "kim", "--state", "done"), [first])

    def test_a_server_takes_what_was_queued_and_not_what_was_cancelled(self):
        self.configure_embedded("[jobs]\nscrub_interval_seconds = 0\nretention_interval_seconds = 0\n")
        kinds = ("scrub", "index-check", "index-rebuild", "quota-recount", "acl-reconcile")
        for kind in kinds:
            self.assertEqual(self.job("run", kind, "--all", "--detach")["state"], "queued")
        self.assertEqual(self.job("cancel", self.job("run", "purge", "kim", "--detach")["id"])["state"], "cancelled")
        self.serve()
        wait_until(lambda: len(self.job("list", "--state", "done")) == len(kinds))
        self.assertEqual([(it["accounts"], it["findings"]) for it in self.job("list", "--state", "done")], [(1, 0)] * 5)
        self.assertEqual(self.command("user", "list")[1], "kim\n")

    def test_a_scheduled_scrub_names_damaged_mail(self):
        self.assertEqual(self.command("deliver", "kim", stdin=b"Subject: x\n\n")[0], 0)
        [chunk] = self.data.glob("chunks/*/*")
        chunk.write_bytes(b"rot")
        self.configure_embedded("[jobs]\nscrub_interval_seconds = 1\n")
        server = self.serve()
        first = wait_until(lambda: self.job("list", "--state", "done"))[0]
        self.assertIn("wrong damaged_message", first["notes"][0])
        wait_until(lambda: "level=warning event=job " in server.log())
        self.job("wait", first["id"], status=os.EX_DATAERR)

    def test_requests_that_make_no_sense_are_refused(self):
        for arguments, status, cause in [
            (["run", "scrub"], os.EX_USAGE, "or say --all"),
            (["run", "purge", "--all"], os.EX_USAGE, "takes one account"),
            (["run", "expunge", "kim"], os.EX_USAGE, "needs an age or a text"),
            (["run", "expunge", "kim", "--text", " "], os.EX_USAGE, "white space"),
            (["run", "expunge", "kim", "--text", "x", "--mailbox", ""], os.EX_USAGE, "empty"),
            (["run", "expunge", "kim", "--older-than", ""], os.EX_USAGE, "empty"),
            (["run", "mailbox-delete", "kim", "--mailbox", "inbox"], os.EX_USAGE, "other than INBOX"),
            (["run", "purge", "kim", "--mailbox", "Old"], os.EX_USAGE, "takes no mailbox"),
            (["run", "scrub", "lee"], os.EX_NOUSER, "no such user"),
            (["run", "mailbox-delete", "kim", "--mailbox", "Old"], os.EX_NOINPUT, "no mailbox"),
            (["show", "../x"], os.EX_NOINPUT, "no job"),
        ]:
            found, _, complaint = self.command("job", *arguments)
            self.assertEqual(found, status, arguments)
            self.assertIn(cause, complaint)
        self.assertEqual(self.job("list"), [])


class OnCeph(JobTest, OwnPoolsTest):
    def test_a_batch_is_taken_over_from_a_server_that_was_killed(self):
        users = [f"user{number}" for number in range(320)]
        write_users(self.directory / "users", users)
        self.configure_own_pool(
            '[auth]\npasswd_file = "users"\n'
            "[jobs]\naccounts_at_once = 1\nlease_seconds = 10\npoll_seconds = 1\nscrub_interval_seconds = 0\nretention_interval_seconds = 0\n"
        )
        first = self.serve()
        client = first.lmtp()
        for start in range(0, len(users), 40):
            self.assertEqual(client.deliver(b"Subject: x\r\n\r\n", *users[start : start + 40]), ["250 2.0.0"] * 40)

        job = self.job("run", "index-rebuild", "--all", "--detach")["id"]
        # It runs in short turns, so that it cannot finish between a look and the kill.
        first.process.send_signal(signal.SIGSTOP)
        deadline = time.monotonic() + TIMEOUT
        while self.job("show", job)["accounts"] == 0 and time.monotonic() < deadline:
            first.process.send_signal(signal.SIGCONT)
            time.sleep(0.1)
            first.process.send_signal(signal.SIGSTOP)
        first.kill()
        left = self.job("show", job)
        self.assertEqual((left["state"], left["accounts"] > 0), ("running", True))

        self.serve()
        wait_until(lambda: self.job("show", job)["state"] == "done")
        ended = self.job("show", job)
        self.assertEqual((ended["accounts"], ended["takeovers"] - left["takeovers"], ended["notes"]), (len(users), 1, []))


if __name__ == "__main__":
    unittest.main()
