"""What an export writes, and that an import of it gives the same account."""

import mailbox
import os
import unittest

from rig.imap import literal
from support.accounts import read_account
from support.imports import ImportTest
from support.messages import letter

NAMES = ["..", "../../escaped", "a/../../..", ".hidden", "a.b", "cur", "new/tmp", "~root", "back\\slash", "\\2e",
         "subscriptions", "dovecot-uidlist", "x.mbox", "x.sbd", "x.msf", "R&-D", "Entw&APw-rfe", "Mail/Takeout"]
TRICKY = b"Subject: quoting\r\nStatus: mine\r\nX-IMAP: 1 1\r\nX-Quoted-x-uid: 7\r\nContent-Length: 3\r\n\r\nStatus: text\r\nFrom here\r\n>From there\r\n\r\nFrom a@b Sun Feb  4 09:05:00 2024\r\nA: b\r\n\r\n"


def quoted(name):
    return '"' + name.replace("\\", "\\\\") + '"'


class Export(ImportTest):
    def setUp(self):
        super().setUp()
        self.client = self.server.imap("kim")
        self.target = self.directory / "deep/down/target"
        self.target.parent.mkdir(parents=True)

    def export(self, kind, status=os.EX_OK):
        exited, _, errors = self.command("export", "kim", self.target, "--format", kind)
        self.assertEqual(exited, status, errors)
        return errors

    def round_trip(self, kind):
        for number, name in enumerate(NAMES):
            self.client.ok(f"CREATE {quoted(name)}")
            self.client.ok(f"SUBSCRIBE {quoted(name)}")
            self.client.append(quoted(name), letter(number))
        self.client.append("INBOX", letter(1), TRICKY, letter(3) + b"x" * (9 << 20) + b"\r\n")
        self.client.ok(b'APPEND INBOX (\\Seen \\Draft later) "04-Feb-2009 08:00:00 +0000"' + literal(letter(4)))
        for command in ["SELECT INBOX", "STORE 1 +FLAGS (\\Deleted)", "EXPUNGE", "CREATE Empty"]:
            self.client.ok(command)
        self.export(kind)
        outside = [it for it in (self.directory / "deep").rglob("*") if not it.is_relative_to(self.target)]
        self.assertEqual(outside, [self.target.parent])
        self.assertEqual(list(self.directory.glob("*escaped*")), [])

        self.run_import(self.target, "--verify")
        status, _, errors = self.command("import", self.add_user("lee"), self.target)
        self.assertEqual((status, [it for it in errors.splitlines() if "imap.separator" not in it]), (0, []))
        self.assertEqual(read_account(self.port, "lee"), self.ours())

    def test_settings_that_no_format_holds_are_named(self):
        for command in ["CREATE Old (USE (\\Archive))", "SETACL Old anyone lr", 'SETMETADATA Old (/private/comment "mine")']:
            self.client.ok(command)
        errors = self.export("maildir")
        for setting in ["rights", "special use", "annotations"]:
            self.assertIn(f"Old: the export leaves out its {setting}", errors)

    def test_a_maildir_stays_inside_its_directory_and_imports_as_it_was(self):
        self.round_trip("maildir")
        self.assertEqual(sorted(it.get_flags() for it in mailbox.Maildir(self.target)), ["", "", "DSa"])

    def test_an_mbox_tree_stays_inside_its_directory_and_imports_as_it_was(self):
        self.round_trip("mbox")
        inbox = mailbox.mbox(self.target / "INBOX.mbox")
        self.addCleanup(inbox.close)
        self.assertEqual([it["Subject"] for it in inbox], ["quoting", "letter 3", "letter 4"])
        self.assertEqual([(it.get_all("Status"), it["X-Quoted-Status"]) for it in inbox][0], (["O"], "mine"))

    def test_a_directory_that_holds_something_is_left_alone(self):
        self.target.mkdir()
        (self.target / "mine").touch()
        self.assertIn("not empty", self.export("maildir", os.EX_CANTCREAT))
        self.assertEqual(os.listdir(self.target), ["mine"])

    def test_what_a_maildir_cannot_hold_is_named(self):
        self.client.ok("CREATE " + "a" * 200 + "/" + "b" * 200)
        self.client.ok(b"APPEND INBOX (%s)" % b" ".join(b"k%02d" % it for it in range(27)) + literal(letter(1)))
        errors = self.export("maildir", os.EX_DATAERR)
        self.assertIn("too long", errors)
        self.assertIn("INBOX UID 1: it lacks the keyword k26", errors)
        self.assertEqual(len(mailbox.Maildir(self.target)), 1)


if __name__ == "__main__":
    unittest.main()
