"""What an export writes, and that an import of it gives the same account."""

import mailbox
import os
import shutil
import subprocess
import unittest
from unittest import mock

from rig.imap import literal
from rig.users import write_users
from support.accounts import read_account
from support.checksums import check_checksums
from support.imports import ImportTest
from support.messages import letter

NAMES = ["..", "../../escaped", "a/../../..", ".hidden", "a.b", "cur", "new/tmp", "~root", "back\\slash", "\\2e",
         "subscriptions", "dovecot-uidlist", "x.mbox", "x.sbd", "x.msf", "R&-D", "Entw&APw-rfe", "Mail/Takeout",
         "SHA256SUMS", "SHA256SUMS/x", "SHA256SUMS.part/x", " space", "*star", "-"]
TRICKY = b"Subject: quoting\r\nStatus: mine\r\nX-IMAP: 1 1\r\nX-Quoted-x-uid: 7\r\nContent-Length: 3\r\n\r\nStatus: text\r\nFrom here\r\n>From there\r\n\r\nFrom a@b Sun Feb  4 09:05:00 2024\r\nA: b\r\n\r\n"


def quoted(name):
    return '"' + name.replace("\\", "\\\\") + '"'


class Export(ImportTest):
    def setUp(self):
        super().setUp()
        self.client = self.server.imap("kim")
        self.target = self.directory / "deep/down/target"
        self.target.parent.mkdir(parents=True)

    def export(self, kind, status=os.EX_OK, flags=()):
        exited, _, errors = self.command("export", "kim", self.target, "--format", kind, *flags)
        self.assertEqual(exited, status, errors)
        if status in (os.EX_OK, os.EX_DATAERR):
            check_checksums(self, self.target, ".imap/SHA256SUMS" if kind == "mbox" else "SHA256SUMS")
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
        self.assertEqual(self.imported(), self.ours())

    def exported(self, kind, *flags):
        """The account that an import makes of a filtered export."""
        shutil.rmtree(self.target, ignore_errors=True)
        self.export(kind, flags=flags)
        return self.imported()

    def imported(self):
        user = self.add_user()
        status, _, errors = self.command("import", user, self.target)
        self.assertEqual((status, [it for it in errors.splitlines() if "imap.separator" not in it]), (0, []))
        return read_account(self.port, user)

    def test_a_mailbox_comes_with_those_under_it_and_nothing_else(self):
        for number, name in enumerate(["Tax", "Tax/2024", "Taxi", "Entw&APw-rfe", "INBOX/Old"]):
            self.client.ok(f"CREATE {name}")
            self.client.ok(f"SUBSCRIBE {name}")
            self.client.append(name, letter(number))
        self.client.append("INBOX", letter(9))
        self.assertEqual(self.command("sieve", "put", "kim", "main", stdin=b"keep;")[0], os.EX_OK)
        chosen, ours = {"Tax", "Tax/2024", "Entw&APw-rfe", "INBOX/Old"}, self.ours()
        for kind in "maildir", "mbox":
            account = self.exported(kind, "--mailbox", "Tax", "--mailbox", "Entwürfe", "--mailbox", "inbox/Old")
            self.assertEqual(account.folders.pop("INBOX").messages, {})
            self.assertEqual(account.folders, {name: ours.folders[name] for name in chosen})
            self.assertEqual(account.subscriptions, chosen)
            self.assertEqual(list(self.target.rglob("*sieve")), [])

    def test_dates_are_of_arrival_and_since_is_inside_and_before_outside(self):
        for time in ["03-Feb-2024 23:59:59 +0000", "03-Feb-2024 19:00:00 -0500", "05-Feb-2024 00:59:59 +0100",
                     "05-Feb-2024 00:00:00 +0000"]:
            self.client.ok(f'APPEND INBOX "{time}"'.encode() + literal(b"Date: 1 Jan 2001 00:00 +0000\r\n" + letter(1)))
        self.enterContext(mock.patch.dict(os.environ, TZ="JST-9"))
        for kind in "maildir", "mbox":
            for flags, uids in [("--since 2024-02-04", [2, 3, 4]), ("--before 2024-02-04", [1]),
                                ("--since 2024-02-04 --before 2024-02-05 --mailbox INBOX", [2, 3]),
                                ("--since 2024-02-05T00:59:59+01:00", [3, 4]), ("--since 2025-01-01", [])]:
                self.assertEqual(list(self.exported(kind, *flags.split()).folders["INBOX"].messages), uids, (kind, flags))

    def test_a_bad_filter_writes_nothing(self):
        self.client.ok("CREATE Taxi")
        for name in "Tax", "":
            self.assertIn(f'no mailbox "{name}"', self.export("maildir", os.EX_NOINPUT, ["--mailbox", "Taxi", "--mailbox", name]))
        for date in "2024-02-30", "24-02-04", "04.02.2024", "2024-02-04T09:00:00", "":
            self.assertIn("not a date such as", self.export("mbox", os.EX_USAGE, ["--since", date]))
        self.assertIn("earlier", self.export("mbox", os.EX_USAGE, ["--since", "2024-02-04", "--before", "2024-02-04"]))
        self.assertEqual(self.command("export", "--all", self.target, "--since", "2024-02-04")[0], os.EX_USAGE)
        self.assertFalse(self.target.exists())

    def test_a_user_without_mail_gets_checksums_too(self):
        write_users(self.directory / "users", ["kim", "new"])
        self.assertEqual(self.command("export", "new", self.target, "--mailbox", "Tax")[0], os.EX_NOINPUT)
        self.ok("export", "new", self.target, "--mailbox", "INBOX")
        self.assertEqual(check_checksums(self, self.target), {"subscriptions"})

    def test_a_site_has_one_list_of_checksums(self):
        self.add_user("lee")
        for command in ["CREATE a.b", "SETACL a.b lee lr"]:
            self.client.ok(command)
        self.client.append("a.b", letter(1))
        self.assertEqual(self.command("sieve", "put", "kim", "main", stdin=b"keep;")[0], os.EX_OK)
        self.ok("export", "--all", self.target)
        self.assertLessEqual({"users", "shares", "mail/kim/Maildir/.a\\2eb/dovecot-acl"}, check_checksums(self, self.target))

    def test_an_export_that_is_cut_short_has_no_checksums(self):
        self.client.append("INBOX", letter(1) + b"x" * 100_000 + b"\r\n")
        command = self.program().command_line("export", "kim", self.target)
        self.assertNotEqual(subprocess.run(["prlimit", "--fsize=50000", *command], capture_output=True).returncode, 0)
        self.assertEqual([it.name for it in self.target.glob("SHA256SUMS*")], ["SHA256SUMS.part"])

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
