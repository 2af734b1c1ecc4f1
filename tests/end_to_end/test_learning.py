"""Moves into and out of Junk reach a real program."""

import json
import os
import secrets
import sys
import unittest

from rig.checks import wait_until
from rig.imap import literal
from rig.users import PASSWORD
from support.store import StoreTest, shared_cluster

# Keeps each run in a file of its own, and fails while the file "broken" exists.
FILTER = """
import json, pathlib, sys, time
here = pathlib.Path(sys.argv[0]).parent
if (here / "stuck").exists():
    time.sleep(60)
if (here / "broken").exists():
    print("no classifier", file=sys.stderr)
    sys.exit(7)
(here / "run").write_text(json.dumps([*sys.argv[1:], sys.stdin.buffer.read().decode()]))
(here / "run").rename(here / f"run-{time.time_ns()}")
"""


def letter(number, lines=1):
    return f"Subject: {number}\r\n\r\n" + "Buy now\r\n" * lines


class LearningTest(StoreTest):
    def store_section(self):
        return '[embedded]\ndirectory = "data"'

    def configure_learning(self, settings="", lessons=("spam", "ham")):
        script = self.directory / "filter.py"
        script.write_text(FILTER)
        programs = [f"{it}_program = {json.dumps([sys.executable, str(script), it, '-u={account}'])}" for it in lessons]
        self.configure("\n".join([self.store_section(), "[learning]", *programs, settings]))

    def start(self, settings="", name=None, **options):
        self.configure_learning(settings, **options)
        self.user = self.add_user(name)
        self.server = self.serve()
        self.client = self.server.imap()
        self.client.ok(b"LOGIN" + literal(self.user) + literal(PASSWORD))
        self.client.ok("CREATE Junk")
        self.client.ok("CREATE Trash")

    def fill(self, mailbox, *messages):
        self.client.append(mailbox, *messages)
        self.client.ok(f"SELECT {mailbox}")

    def jobs(self, *arguments):
        status, output, complaint = self.command("learning", "list", "--json", *arguments)
        self.assertEqual((status, complaint), (0, ""))
        return json.loads(output)

    def dead_jobs(self, count):
        wait_until(lambda: len(self.jobs("--dead", self.user)) == count)
        return self.jobs(self.user)

    def assert_taught(self, *expected):
        """Each is a lesson and a message, and no others have been taught by the time that the queue is empty."""
        wait_until(lambda: not self.jobs(self.user))
        runs = [json.loads(file.read_text()) for file in self.directory.glob("run-*")]
        self.assertCountEqual(runs, [[lesson, f"-u={self.user}", message] for lesson, message in expected])

    def check_spam_ham_and_trash(self):
        self.start()
        large = letter(2, lines=600_000)
        self.fill("INBOX", letter(1), large, letter(3))
        self.client.ok("UID MOVE 1 Junk")
        self.client.ok("UID COPY 2 Junk")
        self.client.ok("UID MOVE 3 Trash")
        self.fill("Junk", letter(4), letter(5))
        self.client.ok("UID MOVE 3 INBOX")
        self.client.ok("UID MOVE 4 Trash")
        self.assert_taught(("spam", letter(1)), ("spam", large), ("ham", letter(4)))

    def check_death_and_retry(self):
        self.start("attempts = 2\nfirst_delay_seconds = 1")
        (self.directory / "broken").touch()
        self.fill("INBOX", letter(1), letter(2))
        self.client.ok("MOVE 1:2 Junk")
        self.client.ok("DELETE Junk")
        first, second = self.dead_jobs(2)
        expected = {"account": self.user, "lesson": "spam", "state": "dead", "attempts": 2, "due": None}
        self.assertEqual(first, first | expected | {"status": 7, "output": "no classifier\n"})
        self.assertEqual(json.loads(self.command("learning", "show", "--json", first["id"])[1]), first)
        self.assertIn('output: "no classifier\\n"\n', self.command("learning", "show", first["id"])[1])
        self.assertIn(f"{first['id']} dead spam 2 {self.user}\n", self.command("learning", "list")[1])

        (self.directory / "broken").unlink()
        self.assertEqual(self.command("learning", "retry", first["id"], second["id"]), (0, "", ""))
        self.assert_taught(("spam", letter(1)), ("spam", letter(2)))


class Embedded(LearningTest):
    def test_spam_ham_and_trash(self):
        self.check_spam_ham_and_trash()

    def test_a_job_dies_and_is_retried_after_its_mail_is_gone(self):
        self.check_death_and_retry()

    def test_special_uses_and_configured_names(self):
        self.start('junk_mailboxes = ["Spam/New"]\ntrash_mailboxes = "Bin"')
        for mailbox in ("Spam/New", "Bin", r"Unwanted (USE (\Junk))", r"Deleted (USE (\Trash))"):
            self.client.ok(f"CREATE {mailbox}")
        self.fill("INBOX", letter(1), letter(2))
        self.client.ok("UID MOVE 1 Spam/New")
        self.client.ok("UID MOVE 2 Unwanted")
        self.client.ok("SELECT Unwanted")
        for target in ("Junk", "Bin", "Deleted"):
            self.client.ok(f"COPY 1 {target}")
        self.assert_taught(("spam", letter(1)), ("spam", letter(2)))

    def test_shell_characters_in_a_name_stay_text(self):
        self.start(name="a;b|$(c)`d`'\"*{account}")
        self.fill("INBOX", letter(1))
        self.client.ok("MOVE 1 Junk")
        self.assert_taught(("spam", letter(1)))

    def test_a_name_becomes_neither_an_option_nor_a_path(self):
        script = self.directory / "filter.py"
        self.start("attempts = 1")
        for name, arguments, refusal in [("-x", ["{account}"], "for an option"), ("../x", ["/db/{account}"], "another directory"),
                                         ("-y", ["--", "{account}"], None), ("-z", ["--user={account}"], None)]:
            self.server.stop()
            self.configure_embedded(f"[learning]\nattempts = 1\nspam_program = {json.dumps([sys.executable, str(script), *arguments])}")
            self.command("api", "add_account", f"name={name}", f"password={PASSWORD}")
            self.server = self.serve()
            self.client = self.server.imap(name)
            self.client.ok("CREATE Junk")
            self.fill("INBOX", letter(1))
            self.client.ok("MOVE 1 Junk")
            wait_until(lambda: self.jobs() == self.jobs("--dead"))
            dead = [self.command("learning", "show", it["id"])[1] for it in self.jobs() if it["account"] == name]
            self.assertEqual([refusal in it for it in dead], [True] if refusal else [])
        self.assertCountEqual([json.loads(it.read_text())[:-1] for it in self.directory.glob("run-*")], [["--", "-y"], ["--user=-z"]])

    def test_a_lesson_without_a_program_is_not_queued(self):
        self.start(lessons=["ham"])
        self.fill("INBOX", letter(1))
        self.client.ok("MOVE 1 Junk")
        self.assertEqual(self.jobs(), [])
        self.client.ok("SELECT Junk")
        self.client.ok("MOVE 1 INBOX")
        self.assert_taught(("ham", letter(1)))

    def test_a_refused_copy_teaches_nothing(self):
        self.start()
        self.fill("INBOX", letter(1))
        self.assertEqual(self.command("user", "quota", self.user, "--messages", "1")[0], 0)
        self.assertEqual(self.client.refusal("COPY 1 Junk"), "NO OVERQUOTA")
        self.assertEqual(self.jobs(), [])
        self.assert_taught()

    def test_large_moves_and_messages_move_whole_and_teach_in_part(self):
        self.start("messages_per_move = 3\nmessage_bytes = 100")
        self.fill("INBOX", *map(letter, range(1, 6)), letter(6, lines=20))
        self.client.ok("UID MOVE 1:2,4,6 Junk")
        self.assertIn("MESSAGES 4", self.client.ok("STATUS Junk (MESSAGES)"))
        self.assert_taught(("spam", letter(2)), ("spam", letter(4)))
        self.assertRegex(self.server.log(), r"learning_skipped.*messages\W+2")

    def test_a_full_queue_refuses_moves_until_a_job_is_deleted(self):
        self.start("jobs_per_account = 1\nattempts = 1")
        (self.directory / "broken").touch()
        self.fill("INBOX", letter(1), letter(2))
        self.client.ok("UID MOVE 1 Junk")
        (job,) = self.dead_jobs(1)
        self.assertEqual(self.client.refusal("UID MOVE 2 Junk"), "NO LIMIT")
        self.assertEqual(self.command("learning", "delete", job["id"]), (0, "", ""))
        (self.directory / "broken").unlink()
        self.client.ok("UID MOVE 2 Junk")
        self.assert_taught(("spam", letter(2)))

    def test_a_program_that_hangs_is_killed(self):
        self.start("timeout_seconds = 1\nattempts = 1")
        (self.directory / "stuck").touch()
        self.fill("INBOX", letter(1))
        self.client.ok("MOVE 1 Junk")
        (job,) = self.dead_jobs(1)
        self.assertEqual((job["status"], job["output"]), (None, "the program took too long, and was killed"))

    def test_a_sweep_keeps_jobs_and_a_purge_takes_them(self):
        self.start("attempts = 1")
        (self.directory / "broken").touch()
        self.fill("INBOX", letter(1))
        self.client.ok("MOVE 1 Junk")
        jobs = self.dead_jobs(1)
        self.server.stop()
        self.assertEqual(self.command("scrub", "--repair", "--sweep", "--grace", "0")[0], 0)
        self.assertEqual(self.command("learning", "rebuild"), (0, "", ""))
        self.assertEqual(self.jobs(), jobs)
        self.assertEqual(self.command("user", "purge", self.user), (0, "", ""))
        self.assertEqual(self.jobs(), [])
        self.assertEqual(self.command("scrub", "--sweep")[0], 0)  # It would name a copy that was left.

    def test_mistakes(self):
        self.configure_learning()
        self.add_user("kim")
        unknown = f"{secrets.token_hex(16)}-{secrets.token_hex(16)}"
        for command in ("show", "retry", "delete"):
            self.assertEqual(self.command("learning", command, unknown)[0], os.EX_NOINPUT)
            self.assertEqual(self.command("learning", command, "17")[0], os.EX_DATAERR)
            self.assertEqual(self.command("learning", command)[0], os.EX_USAGE)
        self.assertEqual(self.command("learning", "list", "nobody")[0], os.EX_NOUSER)
        self.assertEqual(self.jobs("#public"), [])
        self.configure_embedded('[learning]\nspam_program = "rspamc learn_spam"')
        status, _, complaint = self.command("learning", "list")
        self.assertEqual(status, os.EX_CONFIG)
        self.assertIn("expected a list", complaint)


class OnCeph(LearningTest):
    def store_section(self):
        return f'[ceph]\nconf = "{shared_cluster().conf}"'

    def test_spam_ham_and_trash(self):
        self.check_spam_ham_and_trash()

    def test_a_job_dies_and_is_retried_after_its_mail_is_gone(self):
        self.check_death_and_retry()


if __name__ == "__main__":
    unittest.main()
