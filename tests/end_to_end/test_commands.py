"""The command line, with and without a running server."""

import json
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from rig.harms import EmbeddedStore
from rig.users import PASSWORD
from support.store import StoreTest

LETTER = b"Subject: hello\r\n\r\nHello.\r\n"


class Commands(StoreTest):
    def add_list_and_deliver(self):
        user = self.add_user()
        self.assertIn(user, self.command("user", "list")[1].splitlines())
        self.assertIn(user, [entry["name"] for entry in json.loads(self.command("user", "list", "--json")[1])])
        self.assertEqual(self.command("deliver", f"{user}+x@example.org", stdin=LETTER), (0, "", ""))
        return user

    def test_they_work_whether_or_not_a_server_runs(self):
        for store in ("embedded", "ceph"):
            with self.subTest(store):
                if store == "ceph":
                    self.use_ceph()
                before = self.add_list_and_deliver()
                server = self.serve()
                during = self.add_list_and_deliver()
                self.assertEqual([server.messages(before), server.messages(during)], [[LETTER], [LETTER]])

    def test_commands_side_by_side_wait_for_each_other(self):
        user = self.add_user()
        with ThreadPoolExecutor(6) as pool:
            statuses = list(pool.map(lambda _: self.command("deliver", user, stdin=LETTER), range(6)))
        self.assertEqual(statuses, [(0, "", "")] * 6)
        self.assertEqual(self.serve().messages(user), [LETTER] * 6)

    def test_a_message_and_a_password_are_read_as_editors_save_them(self):
        self.assertEqual(self.command("user", "add", "kim", stdin=f"\ufeff{PASSWORD}\r\n".encode())[0], 0)
        self.command("deliver", "kim", stdin=b"From me Sun Feb  4 09:05:00 2024\n" + LETTER.replace(b"\r", b""))
        self.assertEqual(self.serve().messages("kim"), [LETTER])

    def test_a_password_is_stored_as_a_hash(self):
        self.add_user()
        stored = b"".join(file.read_bytes() for file in self.data.rglob("*") if file.is_file())
        self.assertIn(b"$argon2id$", stored)
        self.assertNotIn(PASSWORD.encode(), stored)

    def test_refusals_name_their_cause_and_follow_sysexits(self):
        self.assertEqual(self.command("deliver", "kim", stdin=LETTER)[0], 75)
        self.assertEqual(self.command("user", "list")[0], 66)
        self.assertFalse(self.data.exists())
        self.add_user("kim")
        for arguments, stdin, status, cause in [
            (("user", "add", "KIM"), b"x\n", 73, "exists already"),
            (("user", "add", "a b"), b"x\n", 65, "no spaces"),
            (("user", "add", "lee"), b"", 65, "password is empty"),
            (("deliver", "lee"), LETTER, 67, "no such user"),
            (("deliver", "kim"), b"", 65, "message is empty"),
            (("deliver", "kim"), LETTER.decode().encode("utf-16"), 65, "UTF-16"),
            (("serve", "--imap", "99999"), b"", 64, "99999"),
            (("frobnicate",), b"", 64, '"frobnicate" is not a subcommand of restante'),
            (("user", "lst"), b"", 64, '"lst" is not a subcommand of user, which has add, app-password,'),
            (("job", "rnu", "scrub", "--all"), b"", 64, '"rnu" is not a subcommand of job'),
            (("--verbose",), b"", 64, 'no option "--verbose"'),
            (("user",), b"", 64, "subcommand is required"),
            (("cluster", "mark", "nope"), b"", 64, "the marks of this release are"),
            (("job", "list", "a b"), b"", 64, "no spaces"),
            (("backup", self.directory / "backups", "--user", "a b"), b"", 64, "no spaces"),
        ]:
            found, _, complaint = self.command(*arguments, stdin=stdin)
            self.assertEqual(found, status, arguments)
            self.assertIn(cause, complaint)
        self.assertEqual(self.command("user", "list")[1], "kim\n")

    def test_minus_one_is_not_the_largest_number(self):
        self.add_user("kim")
        backups = str(self.directory / "backups")
        self.assertEqual(self.command("backup", backups)[0], 0)
        for arguments in [
            ("chunks", "migrate", "--bytes-per-second"), ("backup", backups, "--prune", "--forget"),
            ("restore", backups, "--snapshot"), ("restore", backups, "--user", "kim", "--mailbox", "INBOX", "--uid"),
            ("search", "kim", "hello", "--limit"), ("scrub", "--grace"), ("system", "cleanup", "--grace"),
        ]:
            status, _, complaint = self.command(*arguments, "-1")
            self.assertEqual(status, 64, arguments)
            self.assertRegex(complaint, f"{arguments[-1]}: .*whole number from 0")

    def test_a_number_with_leading_zeros_is_not_octal(self):
        self.add_user("kim")
        padded = self.command("user", "quota", "kim", "--messages", "010", "--bytes", "010M")
        self.assertEqual(padded[0], 0)
        self.assertEqual(padded, self.command("user", "quota", "kim", "--messages", "10", "--bytes", "10M"))

    def test_an_unknown_user_exits_67_in_every_command(self):
        self.add_user("kim")
        place = self.directory / "place"
        for arguments in [("user", "passwd", "lee"), ("user", "purge", "lee"), ("user", "quota", "lee"), ("deliver", "lee"),
                          ("import", "lee", self.directory), ("export", "lee", place), ("backup", place, "--user", "lee"),
                          ("scrub", "--user", "lee"), ("job", "run", "scrub", "lee"), ("search", "lee", "x"),
                          ("index", "update", "lee"), ("submission", "list", "lee"), ("learning", "list", "lee"),
                          ("session", "kick", "lee"), ("api", "get_account", "name=lee"),
                          ("api", "set_rights", "name=kim", "mailbox=INBOX", "grantee=lee", "rights=lr")]:
            self.assertEqual(self.command(*arguments, stdin=LETTER)[0], 67, arguments)

    def test_a_store_that_has_never_had_an_account_bounces_nothing(self):
        server = self.serve()
        self.assertEqual(self.command("job", "run", "scrub", "--all", "--repair")[0], 0)
        mta = server.lmtp()
        self.assertEqual((mta.deliver(LETTER, "kim"), self.command("deliver", "kim", stdin=LETTER)[0]), (["451 4.3.0"], 75))
        self.add_user("lee")
        self.assertEqual(server.lmtp().deliver(LETTER, "kim"), ["550 5.1.1"])

    def test_a_purge_is_no_success_beside_mail_of_unknown_owner(self):
        self.add_user("kim")
        (self.data / "lost+found").mkdir()
        self.assertEqual(self.command("user", "purge", self.add_user()), (0, "", ""))
        (self.data / "lost+found" / ("0" * 64)).write_bytes(LETTER)
        status, _, complaint = self.command("user", "purge", "kim")
        self.assertEqual((status, "lost+found" in complaint, self.command("user", "list")[1]), (65, True, ""))

    def test_no_read_creates_anything(self):
        (self.directory / "users").write_text("lee:{PLAIN}secret\n")
        self.configure_embedded('[auth]\npasswd_file = "users"\n')
        self.add_user("kim")
        before = EmbeddedStore(self.data).records()
        place = self.directory / "place"
        place.mkdir()
        for name in ("#public", "lee"):
            for arguments in [("export", name, place), ("import", name, place, "--verify"), ("index", "export", name, place)]:
                self.assertEqual(self.command(*arguments)[0], 0 if arguments[:2] == ("export", "lee") else 66, arguments)
            self.assertEqual(self.command_json("search", name, "x"), [])
        for arguments in [("scrub", "--user", "lee"), ("backup", place / "repository", "--user", "lee"), ("user", "show", "lee")]:
            self.assertEqual(self.command(*arguments)[0], 0, arguments)
        for operation in ("get_account", "list_changes", "list_mailboxes", "list_uploads", "list_submissions", "list_learning"):
            self.assertEqual(self.command("api", operation, "name=#public")[0], 0, operation)
        for operation in ("get_mailbox", "get_acl", "list_messages"):
            self.assertEqual(self.command("api", operation, "name=#public", "mailbox=INBOX")[0], 66, operation)
        self.assertEqual(EmbeddedStore(self.data).records().keys(), before.keys())

    def test_the_ready_line_and_healthz(self):
        server = self.serve("--imap", "0", "--lmtp", "127.0.0.1:0", "--admin", "0")
        self.assertRegex(server.ready_line, r"\Aready imap=\d+ lmtp=\d+ admin=\d+\n\Z")
        curl = ["curl", "-s", "--noproxy", "*", "-w", "%{http_code}"]
        for path, answer in [("healthz", "ok\n200"), ("other", "not found\n404")]:
            url = f"http://127.0.0.1:{server.addresses['admin']}/{path}"
            self.assertEqual(subprocess.run([*curl, url], capture_output=True, text=True).stdout, answer)


if __name__ == "__main__":
    unittest.main()
