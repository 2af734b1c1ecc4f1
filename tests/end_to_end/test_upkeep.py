"""Retention rules and quota warnings."""

import email
import email.policy
import os
import signal
import unittest

from rig.checks import wait_until
from support.admin import AdminTest

MAIL = b"Subject: x\r\n\r\n"
NO_SCHEDULE = "[jobs]\nscrub_interval_seconds = 0\nretention_interval_seconds = 0\n"
AT_ONCE = "0.000001"  # Ages are in whole seconds.


def rule(**keys):
    return "[[retention]]\n" + "".join(f'{key} = {value if key == "days" else repr(value)}\n' for key, value in keys.items())


class Retention(AdminTest):
    def fill(self, user, *creations):
        """A message in INBOX, and in each new mailbox."""
        client = self.server.imap(self.add_user(user))
        for creation in creations:
            client.ok(f"CREATE {creation}")
        for mailbox in ("INBOX", *(it.split()[0] for it in creations)):
            client.append(mailbox, MAIL)
        return client

    def emptied(self, client):
        return sorted(it.split()[2].strip('"') for it in client.ok('LIST "" * RETURN (STATUS (MESSAGES))').splitlines() if "(MESSAGES 0)" in it)

    def test_a_domains_rule_wins_and_a_domain_can_be_exempt(self):
        self.configure_embedded(
            NO_SCHEDULE + rule(use="Trash", days=AT_ONCE) + rule(use="Junk", days=30)
            + rule(use="trash", days=30, domain="Slow.example") + rule(use="Junk", days=AT_ONCE, domain="slow.example")
            + rule(days='"never"', domain="bücher.example") + rule(days='"never"', domain="part.example")
            + rule(use="Junk", days=AT_ONCE, domain="part.example"))
        self.server = self.serve()
        expected = {"kim": ["Trash"], "kim@other.example": ["Trash"], "kim@slow.example": ["Junk"],
                    "kim@xn--bcher-kva.example": [], "kim@part.example": ["Junk"]}
        clients = {user: self.fill(user, "Trash", "Junk", "Sent", "Trash/Kept") for user in expected}
        self.assertIn("1 account, 0 of them near their quota; 1 message removed, 0 failures", self.ok("job", "run", "retention", "kim"))
        self.assertEqual(self.emptied(clients["kim@other.example"]), [])
        job = self.admin_of(self.server).ok("POST", "/v1/jobs", {"kind": "retention", "all": True, "apply": True})
        self.assertEqual(self.command_json("job", "wait", job["id"])["removed"], 3)
        self.assertEqual({user: self.emptied(it) for user, it in clients.items()}, expected)

    def test_a_use_is_where_clients_see_it_but_never_at_inbox(self):
        self.configure_embedded(NO_SCHEDULE + rule(use="Trash", days=AT_ONCE))
        self.server = self.serve()
        kim = self.fill("kim", "Trash", r"Bin (USE (\Trash))")
        lee = self.fill("lee", "Trash")
        lee.ok(r'SETMETADATA INBOX (/private/specialuse "\\Trash")')
        self.assertRegex(lee.ok('LIST (SPECIAL-USE) "" *'), r'^[^\n]*\\Trash\) "/" "?INBOX"?$')
        archivist = self.fill("max", r"Trash (USE (\Archive))")
        self.ok("job", "run", "retention", "--all")
        self.assertEqual([self.emptied(it) for it in (kim, lee, archivist)], [["Bin"], [], []])

    def test_servers_post_it_with_or_without_rules_and_take_new_ones_at_a_reload(self):
        schedule = "[jobs]\nscrub_interval_seconds = 0\nretention_interval_seconds = 1\n"
        self.configure_embedded(schedule)
        self.server = self.serve()
        client = self.fill("kim", "Trash")
        before = len(self.command_json("job", "list"))
        wait_until(lambda: len(self.command_json("job", "list", "--state", "done")) > before)
        self.assertEqual(self.emptied(client), [])
        self.configure_embedded(schedule + rule(use="Trash", days=AT_ONCE))
        self.server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: 'event=retention_applied user="kim" mailbox="Trash" messages="1"' in self.server.log())
        self.assertEqual(self.emptied(client), ["Trash"])
        self.assertNotIn("restart_needed", self.server.log())

    def test_a_command_without_the_configuration_does_not_run_it(self):
        self.add_user("kim")
        planned = self.command_json("job", "plan", "retention", "kim")["id"]
        queued = self.command_json("job", "run", "retention", "--all", "--detach")["id"]
        for arguments in (("run", "retention", "--all"), ("apply", planned), ("wait", queued)):
            status, _, complaint = self.command("job", *arguments)
            self.assertEqual(status, os.EX_USAGE)
            self.assertIn("give --config", complaint)
        self.assertEqual([it["state"] for it in self.command_json("job", "list")], ["planned", "queued"])
        self.serve()
        wait_until(lambda: self.command_json("job", "show", queued)["state"] == "done")
        self.ok("job", "wait", queued)

    def test_a_setting_that_is_unclear_is_refused(self):
        for text, cause in [
            *((rule(use="Trash", days=it), "above 0") for it in (0, -1, "nan", "inf", "true", '"30"')),
            (rule(use="Trash"), "needs the key days"),
            (rule(days=30), "needs the key use"),
            (rule(days=30, domain="example.org"), "needs the key use"),
            (rule(use="Inbox", days=30), "expected Archive"),
            (rule(use="Trash", days=30, domain="kim@example.org"), "expected a domain"),
            (rule(use="Trash", days=30, domian="example.org"), "unknown key"),
            (rule(use="Trash", days=30) + rule(use="trash", days=7), "line 6 has the use and the domain of an earlier one"),
            ("[quota]\nwarn_percent = 80", "expected a list"),
            ("[quota]\nwarn_percent = [80, 101]", "from 10 to 100"),
        ]:
            self.configure_embedded(text)
            status, _, complaint = self.command("config", "check", self.store[1])
            self.assertEqual(status, os.EX_CONFIG, text)
            self.assertIn(cause, complaint)


class QuotaWarnings(AdminTest):
    def setUp(self):
        super().setUp()
        self.add_user("kim")
        self.ok("user", "quota", "kim", "--bytes", "100K", "--messages", "100")

    def warnings(self, server):
        mails = (email.message_from_bytes(it, policy=email.policy.strict) for it in server.messages("kim"))
        return [it for it in mails if it["Auto-Submitted"]]

    def levels(self):
        """With a new server, so that any earlier one has finished."""
        server = self.serve()
        found = [it["Subject"].split()[4] for it in self.warnings(server)]
        server.stop()
        return found

    def deliver(self, kibibytes):
        self.assertEqual(self.command("deliver", "kim", stdin=MAIL + b"x" * 1024 * kibibytes + b"\r\n")[0], 0)

    def test_a_server_warns_of_either_limit_and_again_after_room_was_made(self):
        server = self.serve("--imap", "0", "--lmtp", "0", "--threads", "4")
        self.assertEqual(server.lmtp().deliver(MAIL + b"x" * 81 * 1024 + b"\r\n", "kim"), ["250 2.0.0"])
        [warning] = wait_until(lambda: self.warnings(server))
        self.assertEqual(warning["Subject"], "Your mailbox has reached 80% of its quota")
        self.assertRegex(warning.get_content(), r"account kim uses\s+81\.\d KiB of 100\.0 KiB\s+1 of 100 messages")
        for _ in range(8):
            self.assertEqual(server.lmtp().deliver(MAIL, "kim"), ["250 2.0.0"])
        client = server.imap("kim")
        client.run("SELECT INBOX", r"STORE 1 +FLAGS (\Deleted)", "EXPUNGE")
        server.stop()
        self.assertEqual(self.levels(), ["80%"])

        server = self.serve()
        server.imap("kim").append("INBOX", *[MAIL] * 71)
        wait_until(lambda: len(self.warnings(server)) == 2)
        server.imap("kim").append("INBOX", *[MAIL] * 14)
        wait_until(lambda: len(self.warnings(server)) == 3)
        server.stop()
        self.assertEqual(self.levels(), ["80%", "80%", "95%"])

    def test_commands_warn_and_arm_too_at_the_configured_levels(self):
        self.configure_embedded(NO_SCHEDULE + "[quota]\nwarn_percent = [50]\n")
        self.deliver(49)
        self.assertEqual(self.levels(), [])
        for kibibytes in (2, 45):
            self.deliver(kibibytes)
        self.assertEqual(self.levels(), ["50%"])
        self.ok("job", "run", "expunge", "kim", "--text", "xxx")
        self.deliver(50)
        self.assertEqual(self.levels(), ["50%", "50%"])

    def test_they_can_be_off_and_the_retention_job_makes_up_for_them(self):
        self.configure_embedded(NO_SCHEDULE + "[quota]\nwarn_percent = []\n")
        self.deliver(96)
        self.assertEqual(self.command_json("job", "run", "retention", "--all")["near_quota"], 1)
        self.assertEqual(self.levels(), [])
        self.configure_embedded(NO_SCHEDULE)
        for _ in range(2):
            self.ok("job", "run", "retention", "--all")
        self.assertEqual(self.levels(), ["95%"])

    def test_an_account_that_is_moving_in_gets_none_before_its_first_mail(self):
        self.configure_embedded(NO_SCHEDULE)
        maildir = self.directory / "Maildir"
        for folder in ("cur", "new", "tmp"):
            (maildir / folder).mkdir(parents=True)
        (maildir / "new/1.x").write_bytes(MAIL + b"x" * 85 * 1024 + b"\r\n")
        self.ok("import", "kim", maildir)
        self.assertEqual(self.command_json("job", "run", "retention", "--all")["near_quota"], 1)
        self.assertEqual(self.levels(), [])
        self.deliver(0)
        self.assertEqual(self.levels(), ["80%"])


if __name__ == "__main__":
    unittest.main()
