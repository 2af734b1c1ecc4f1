"""The command line, with and without a running server."""

import json
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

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
            (("frobnicate",), b"", 64, "subcommand"),
        ]:
            found, _, complaint = self.command(*arguments, stdin=stdin)
            self.assertEqual(found, status, arguments)
            self.assertIn(cause, complaint)
        self.assertEqual(self.command("user", "list")[1], "kim\n")

    def test_the_ready_line_and_healthz(self):
        server = self.serve("--imap", "0", "--lmtp", "127.0.0.1:0", "--admin", "0")
        self.assertRegex(server.ready_line, r"\Aready imap=\d+ lmtp=\d+ admin=\d+\n\Z")
        curl = ["curl", "-s", "--noproxy", "*", "-w", "%{http_code}"]
        for path, answer in [("healthz", "ok\n200"), ("other", "not found\n404")]:
            url = f"http://127.0.0.1:{server.addresses['admin']}/{path}"
            self.assertEqual(subprocess.run([*curl, url], capture_output=True, text=True).stdout, answer)


if __name__ == "__main__":
    unittest.main()
