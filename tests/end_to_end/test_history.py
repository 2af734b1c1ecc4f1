"""An account's history, the trace of a mail, and the log's lines for both."""

import os
import re
import unittest

from rig.checks import wait_until
from rig.imap import literal
from rig.users import PASSWORD
from support.filtering import KIM, FilterTest, letter

RECEIVED = "Received: from far.example (id 7)\r\n\tby mx.example.org (Postfix) with ESMTPS id 4XyZ1a2b3c\r\n\tfor <kim@example.org>; now\r\n"


class History(FilterTest):
    def events(self, *arguments, count=1):
        """Some are noted in the background."""
        return wait_until(lambda: (found := self.command_json("history", KIM, *arguments)["events"])[count - 1:] and found)

    def test_it_says_who_has_done_what(self):
        self.start()
        self.add_user("lee")
        self.client.run('ID ("name" "Mailer" "version" "9")', "CREATE Work", "SETACL Work lee lrswite", "RENAME Work Job")
        self.put("keep;")
        self.client.append("Job", letter("one"))
        self.events("--kind", "append")
        lee = self.server.imap("lee")
        lee.run(f'SELECT "#shared/{KIM}/Job"', "MOVE 1 INBOX")
        self.client.ok("DELETE Job")
        self.command("user", "passwd", KIM, stdin=b"another secret\n")

        told = [(it["kind"], it["protocol"], it["by"], it["details"]) for it in self.events()]
        operator = told[0][2]
        self.assertCountEqual(told, [
            ("admin", "command", operator, {"operation": "add_account"}),
            ("login", "imap", KIM, {}),
            ("client", "imap", KIM, {"client": "Mailer 9"}),
            ("create", "imap", KIM, {"mailbox": "Work"}),
            ("rights", "imap", KIM, {"mailbox": "Work", "grantee": "lee", "rights": "lrswite"}),
            ("rename", "imap", KIM, {"mailbox": "Work", "to": "Job"}),
            ("script", "command", operator, {"change": "put and activate", "script": "main"}),
            ("admin", "command", operator, {"operation": "put_script", "script": "main"}),
            ("append", "imap", KIM, {"mailbox": "Job"}),
            ("move", "imap", "lee", {"mailbox": f"#shared/{KIM}/Job", "to": "INBOX"}),
            ("delete", "imap", KIM, {"mailbox": "Job"}),
            ("admin", "command", operator, {"operation": "set_password"})])
        (login,) = self.events("--kind", "login")
        self.assertEqual(login["from"], "127.0.0.1")
        own = [it["kind"] for it in self.events("--session", login["session"])]
        self.assertEqual(own, ["login", "client", "create", "rights", "rename", "append", "delete"])
        self.assertCountEqual(re.findall(rf'event=(\w+) .*session="{login["session"]}"', self.server.log()), own)
        self.assertEqual(self.command_json("history", KIM, "--before", "1h")["events"], [])
        self.assertEqual(self.command_json("history", KIM, "--since", "2001-01-01", "--limit", "2")["left_out"], len(told) - 2)

    def test_a_polling_client_is_noted_once(self):
        self.start()
        for _ in range(20):
            client = self.server.imap()
            client.run('ID ("name" "Poller")', f"LOGIN {KIM} {PASSWORD}", "SELECT INBOX", "EXPUNGE", "UNSUBSCRIBE None", "LOGOUT")
        self.server.stop()
        self.assertEqual([(it["kind"], it["details"].get("client")) for it in self.events()], [("admin", None), ("login", None), ("login", "Poller")])
        self.assertEqual(self.server.log().count("event=login "), 21)

    def test_many_events_are_archived_and_stay_in_order(self):
        self.start()
        mta = self.server.lmtp()
        for number in range(300):
            mta.deliver(letter("many", f"Message-ID: <{number}@far.example>\r\n"), KIM)
        found = self.events("--kind", "delivery", count=300)
        self.assertEqual([it["details"]["message_id"] for it in found], [f"{it}@far.example" for it in range(300)])
        self.assertEqual(self.command("scrub", "--sweep")[0], 0)

    def test_a_trace_tells_a_story_by_any_of_its_names(self):
        self.start()
        self.client.run("CREATE Lists", "CREATE Trash")
        self.put('if header :is "subject" "list" { fileinto "Lists"; }\nif header :is "subject" "spam" { discard; }\n'
                 'if header :is "subject" "rude" { reject "No"; }')
        answer = self.send(letter("list", RECEIVED + "Message-ID:\r\n <list@far.example> (comment)\r\n"), sender="Owner@lists.example")[-1]
        self.events("--kind", "delivery")
        self.client.run("SELECT Lists", "MOVE 1 Trash")
        told = self.ok("trace", KIM, "<list@far.example>")
        self.assertRegex(told, r'^Message-ID "list@far.example" from "Owner@lists.example", subject "list"\n'
                               r'  \S+\tdelivery\t\w+\tlmtp\t.*mailbox="Lists".* rule="script ..main.., line 2.*\n'
                               r'  \S+\tmove\t\w+\timap\t.*mailbox="Lists" to="Trash"\n  now in "Trash", UID 1 \(\)\n$')
        for name in ("4XyZ1a2b3c", "owner@lists.example", re.search("[0-9a-f]{16}", answer)[0]):
            self.assertEqual(self.ok("trace", KIM, name), told)

        for subject in ("spam", "rude"):
            self.send(letter(subject, f"Message-ID: <{subject}@far.example>\r\n"))
        self.assertRegex(self.ok("trace", KIM, "spam@far.example"), r"\tdiscard\t.*rule=.*\n  now in the recovery area")
        self.assertRegex(self.ok("trace", KIM, "rude@far.example"), r"\treject\t.*rule=.*\n  not in this account")
        self.assertEqual(self.command("trace", KIM, "none@far.example")[0], os.EX_NOINPUT)

        self.put('fileinto "Nowhere";')
        self.send(letter("lost", "Message-ID: <lost@far.example>\r\n"))
        wait_until(lambda: re.search(r'\tdelivery\t.*error=.*Nowhere.*mailbox="INBOX"', self.ok("trace", KIM, "lost@far.example")))

    def test_a_trace_finds_what_the_history_does_not_name(self):
        self.start()
        self.client.ok(b"APPEND INBOX" + b"".join(literal(letter("\x1b[2J", f"Message-ID: <{it}@far.example>\r\n")) for it in range(60)))
        self.client.run("SELECT INBOX", r"STORE 1:* +FLAGS.SILENT (\Deleted)", "EXPUNGE")
        told = self.ok("trace", KIM, "59@far.example")
        self.assertRegex(told, r"\texpunge\t\w+\timap\t.*\n  now in the recovery area")
        self.assertNotIn("\x1b", told)


if __name__ == "__main__":
    unittest.main()
