"""What an operator does to a user, and what a new account begins with."""

import os
import pty
import subprocess
import unittest

from rig.checks import TIMEOUT, wait_until
from rig.program import TOOLS
from rig.users import PASSWORD
from support.messages import letter
from support.store import StoreTest

WRONG = "NO AUTHENTICATIONFAILED"


class Users(StoreTest):
    def setUp(self):
        super().setUp()
        (self.directory / "users").write_text(f"listed:{{PLAIN}}{PASSWORD}\n")
        self.configure_embedded('[auth]\npasswd_file = "users"\nmaster_users = "boss"')
        self.add_user("kim")
        self.server = self.serve()

    def log_in(self, name, password=PASSWORD):
        return self.server.imap().refusal(f"LOGIN {name} {password}")

    def test_a_disabled_user_gets_mail_and_no_session(self):
        for name, source in [("kim", "the store"), ("listed", str(self.directory / "users"))]:
            session = self.server.imap(name)
            self.ok("user", "disable", name)
            session.wait_for(r"^\* BYE")
            self.assertEqual((self.log_in(name), self.server.lmtp().deliver(letter(1), name)), (WRONG, ["250 2.0.0"]))
            self.assertIn(f"source: {source}\nlogins: disabled\n", self.ok("user", "show", name))
            self.ok("user", "enable", name)
            self.assertEqual(self.log_in(name), "OK")

    def test_a_master_who_is_disabled_loses_the_sessions_in_other_accounts(self):
        self.add_user("boss")
        session = self.server.imap('"kim*boss"')
        self.ok("user", "disable", "boss")
        with self.assertRaises(ConnectionResetError):
            wait_until(lambda: session.ask("NOOP") is None, pause=0.3)

    def test_a_rename_keeps_mail_uids_quota_and_shares(self):
        self.add_user("lee")
        kim, lee = self.server.imap("kim"), self.server.imap("lee")
        kim.append("INBOX", letter(1), letter(2))
        kim.ok("SETACL INBOX lee lr")
        lee.ok("SETACL INBOX kim lr")
        lee.ok("SUBSCRIBE #shared/kim/INBOX")
        self.ok("user", "quota", "kim", "--bytes", "5G")
        status = "STATUS INBOX (MESSAGES UIDVALIDITY UIDNEXT MAILBOXID)"
        before = kim.ok(status), self.command_json("user", "quota", "kim")

        self.assertEqual([self.command("user", "rename", *it)[0] for it in [("kim", "LEE"), ("nobody", "max"), ("kim", "a+b")]], [73, 67, 64])
        self.ok("user", "rename", "kim", "max@example.org")
        kim.wait_for(r"^\* BYE")
        renamed = self.server.imap("max@example.org")
        self.assertEqual((renamed.ok(status), self.command_json("user", "quota", "max@example.org")), before)
        self.assertIn("#shared/lee/INBOX", renamed.ok('LIST "" *'))
        self.assertRegex(lee.ok('LSUB "" *'), r"^\* LSUB .* \"?#shared/max@example.org/INBOX\"?$")
        self.assertEqual(lee.select("#shared/max@example.org/INBOX"), 2)
        self.assertEqual((self.log_in("kim"), self.server.lmtp().deliver(letter(3), "kim")), (WRONG, ["550 5.1.1"]))
        self.add_user("kim")
        self.assertEqual(self.server.messages("kim"), [])
        self.ok("scrub", "--sweep")

    def test_an_app_password_works_until_it_is_revoked_or_its_user_has_gone(self):
        self.add_user("boss")
        passwords = {name: self.ok("user", "app-password", "add", name, "my phone").strip() for name in ("kim", "listed", "boss")}
        self.assertEqual([self.log_in(*it) for it in passwords.items()], ["OK"] * 3)
        self.assertEqual([self.log_in(it, passwords["boss"]) for it in ("kim", '"kim*boss"')], [WRONG] * 2)
        self.assertEqual(self.command("user", "app-password", "add", "kim", "my phone")[0], 73)
        self.assertRegex(self.ok("user", "app-password", "list", "kim"), r"^my phone\t\d{4}-.*Z\n$")
        session = self.server.imap()
        session.ok(f"LOGIN kim {passwords['kim']}")
        self.ok("user", "app-password", "revoke", "kim", "my phone")
        session.wait_for(r"^\* BYE")
        self.assertEqual([self.log_in("kim", passwords["kim"]), self.log_in("kim")], [WRONG, "OK"])
        (self.directory / "users").write_text("# nobody\n")
        wait_until(lambda: self.log_in("listed", passwords["listed"]) == WRONG)

    def test_a_purge_asks_first_on_a_terminal(self):
        for typed, status, left in [(b"\n", 77, "kim\n"), (b"y\n", 0, "")]:
            keyboard, terminal = pty.openpty()
            os.write(keyboard, typed)
            done = subprocess.run(self.program().command_line("user", "purge", "kim"), stdin=terminal, capture_output=True, timeout=TIMEOUT)
            for it in keyboard, terminal:
                os.close(it)
            self.assertIn(b"for good? [y/N]", done.stderr)
            self.assertEqual((done.returncode, self.ok("user", "list")), (status, left))


class Mailboxes(StoreTest):
    def test_a_new_account_gets_those_of_the_package(self):
        self.store = ["--config", TOOLS / "packaging/restante.toml", "--data", self.data]
        self.add_user("kim")
        listed = self.serve().imap("kim").ok('LIST (SUBSCRIBED) "" *')
        for name in "Archive", "Drafts", "Junk", "Sent", "Trash":
            self.assertRegex(listed, rf"\\{name}\b.* {name}\b")

    def test_the_prefixes_are_settings_and_hide_no_mailbox(self):
        self.configure_embedded('[imap]\nseparator = "."\nshared_prefix = "Shared."\npublic_prefix = "Öffentlich"')
        for name in "kim", "lee":
            self.add_user(name)
        self.ok("api", "create_mailbox", "name=lee", "mailbox=Shared/Own")
        server = self.serve()
        server.imap("kim").ok("SETACL INBOX lee lr")
        lee = server.imap("lee")
        self.assertEqual(lee.ok("NAMESPACE"), '* NAMESPACE (("" ".")) (("Shared." ".")) (("&ANY-ffentlich." "."))')
        for name in "Shared.kim.INBOX", "#shared.Own":
            self.assertIn(name, lee.ok('LIST "" *'))
            lee.select(name)


if __name__ == "__main__":
    unittest.main()
