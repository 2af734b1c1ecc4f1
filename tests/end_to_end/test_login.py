"""Who may log in, and how."""

import base64
import hashlib
import subprocess
import time
import unittest

from rig.imap import literal
from rig.users import PASSWORD
from support.store import StoreTest

WRONG = "NO AUTHENTICATIONFAILED"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def salted(algorithm):
    return base64.b64encode(hashlib.new(algorithm, PASSWORD.encode() + b"salt").digest() + b"salt").decode()


def crypted(flag):
    return subprocess.check_output(["openssl", "passwd", flag, PASSWORD], text=True).strip()


class Login(StoreTest):
    def serve_with(self, users):
        (self.directory / "users").write_bytes(users.encode())
        self.configure_embedded('[auth]\npasswd_file = "users"\nmaster_users = "boss"')
        return self.serve()

    def test_mechanisms(self):
        self.add_user("kim")
        client = self.serve().imap()
        plain = encoded(f"\0kim\0{PASSWORD}")
        for command, status in [(f"PLAIN {plain}", "OK"), (f"PLAIN\r\n{plain}", "OK"), ("PLAIN\r\n*", "BAD"),
                                (f"LOGIN\r\n{encoded('kim')}\r\n{encoded(PASSWORD)}", "OK"), ("PLAIN ?", "BAD"),
                                (f"PLAIN {encoded('kim')}", "BAD"), ("CRAM-MD5", "NO CANNOT")]:
            self.assertEqual(client.refusal(f"AUTHENTICATE {command}"), status, command)
            client.ask("UNAUTHENTICATE")

    def test_the_store_keeps_no_password_for_a_user_of_the_file(self):
        self.add_user("kim")
        server = self.serve_with("kim:{PLAIN}listed\nlee@north.example:{PLAIN}listed\nboss:{PLAIN}x\ninfo:{PLAIN}x\n")
        server.imap().ok("LOGIN kim listed")
        for command in [("passwd", "kim"), ("add", "info")]:
            status, _, errors = self.command("user", *command, stdin=b"dormant\n")
            self.assertEqual(status, 64)
            self.assertIn("change the password there", errors)
        configured, self.store = self.store, ["--data", self.data]
        self.assertEqual(self.command("user", "passwd", "kim", stdin=b"dormant\n")[0], 64)
        self.assertEqual(server.lmtp().deliver(b"A: b\r\n", "info@north.example", "info@south.example", "boss@south.example"),
                         ["550 5.1.1", "250 2.0.0", "550 5.1.1"])

        server.stop()
        self.store = configured
        server = self.serve_with("# nobody\n")
        for password in [PASSWORD, "listed", "dormant"]:
            self.assertEqual(server.imap().refusal(f"LOGIN kim {password}"), WRONG)
        self.assertEqual(self.command("user", "passwd", "kim", stdin=b"own\n")[0], 0)
        server.imap().ok("LOGIN kim own")

    def test_a_changed_or_removed_line_ends_its_sessions(self):
        server = self.serve_with("".join(f"{it}:{{PLAIN}}{PASSWORD}\n" for it in ("kim", "lee", "max")))
        changed, removed, kept = (server.imap(it) for it in ("kim", "lee", "max"))
        (self.directory / "users").write_text(f"kim:{{PLAIN}}other\nmax:{{PLAIN}}{PASSWORD}\n")
        time.sleep(1.1)
        for client in (changed, removed):
            client.send("t NOOP\r\n")
            client.wait_for(r"^\* BYE .*changed or removed")
        kept.ok("NOOP")

    def test_the_schemes_of_a_passwd_file(self):
        hashes = [f"{{PLAIN}}{PASSWORD}", "{SSHA}" + salted("sha1"), "{SSHA256}" + salted("sha256"),
                  "{SSHA512}" + salted("sha512"), "{SHA256.HEX}" + hashlib.sha256(PASSWORD.encode()).hexdigest(),
                  "{MD5-CRYPT}" + crypted("-1"), "{SHA256-CRYPT}" + crypted("-5"), crypted("-6"),
                  "{BLF-CRYPT}$2y$05$20CpwILD4C1nVFrFEY7k0uFitYhQ8Cf3hD5BBkpnCAXJMEs7reXgy",
                  "{ARGON2I}$argon2i$v=19$m=32768,t=4,p=1$6eG+cofeIEKgwkcdb6NQgg$P6pIRsTBdtwkDrcdX0ddm96hUHXfvL4GSelD2O7b1nc",
                  "{ARGON2ID}$argon2id$v=19$m=65536,t=3,p=1$3x1Gu8vD45Om4gxv6ra3mg$tHVPPf3C9ujqJ9UGXC7M1NWHPjVUevIDyi6PZBA/fCI"]
        server = self.serve_with("".join(f"u{i}:{it}:1000:1000::/home/u::\n" for i, it in enumerate(hashes)))
        for i, it in enumerate(hashes):
            self.assertEqual(server.imap().refusal(f"LOGIN u{i} wrong"), WRONG, it)
            self.assertEqual(server.imap().refusal(f"LOGIN u{i} {PASSWORD}"), "OK", it)

    def test_a_passwd_file_is_read_as_editors_save_it(self):
        clean = f"# users\n\nKim:{{PLAIN}}{PASSWORD}\n"
        for saved in [clean, "\ufeff" + clean[9:], clean.replace("\n", " \r\n"), clean.rstrip()]:
            server = self.serve_with(saved)
            self.assertEqual(server.lmtp().deliver(b"A: b\r\n", "kim@example.org", "lee"), ["250 2.0.0", "550 5.1.1"])
            server.imap("kim")
            server.stop()
        for saved, cause in [(clean.encode("utf-16"), "UTF-16"),  (b"a:b\rc:d\r", "CR alone")]:
            (self.directory / "users").write_bytes(saved)
            self.assertIn(cause, self.command("serve", "--imap", "0")[2])

    def test_the_schemes_that_dovecot_makes(self):
        password = PASSWORD * 20  # Longer than a block of MD5.
        schemes = ["PBKDF2", "SCRAM-SHA-1", "SCRAM-SHA-256", "CRAM-MD5", "PLAIN.B64", "PLAIN.HEX", "SSHA256.HEX", "MD5"]
        lines = [f"{it}{len(word)}:" + subprocess.check_output(["doveadm", "-O", "pw", "-s", it, "-p", word], text=True)
                 for it in schemes for word in (PASSWORD, password)]
        server = self.serve_with("".join(lines))
        for it, word in ((it, word) for it in schemes for word in (PASSWORD, password)):
            answers = [server.imap().refusal(f"LOGIN {it}{len(word)} {tried}") for tried in ("wrong", word)]
            self.assertEqual(answers, [WRONG, "OK"], it)

    def test_extra_fields_and_a_bad_line_concern_only_their_user(self):
        extras = {"near": "allow_nets=10.0.0.0/8,127.0.0.1", "far": "allow_nets=10.0.0.0/8,local", "pop": "services=pop3",
                  "small": "userdb_quota_rule=*:storage=5G:messages=7 userdb_quota_rule2=Trash:storage=+1G",
                  "typo": "allow_nets=10.0.0/8"}
        server = self.serve_with("".join(f"{name}:{{PLAIN}}{PASSWORD}::::::{it}\n" for name, it in extras.items())
                                 + f"alone\nspaced {PASSWORD}\nclear:{PASSWORD}\na@b@c:x\n")
        for name, answer in [("near", "OK"), ("far", WRONG), ("pop", WRONG), ("small", "OK"), ("alone", WRONG),
                             *((it, "NO UNAVAILABLE") for it in ("typo", "spaced", "clear"))]:
            self.assertEqual(server.imap().refusal(f"LOGIN {name} {PASSWORD}"), answer, name)
            self.assertEqual(server.lmtp().deliver(b"A: b\r\n", name), ["250 2.0.0"])
        quota = self.command_json("user", "quota", "small")
        self.assertEqual((quota["bytes"]["limit"], quota["messages"]["limit"]), (5 << 30, 7))
        status, _, errors = self.command("config", "check")
        self.assertEqual((status, errors.count("restante: ")), (78, 4), errors)
        self.assertRegex(errors, "(?s)line 9.*clear cannot log in.*spaced cannot log in: line 7.*typo cannot log in: line 5")

    def test_an_outage_is_no_wrong_password_and_no_unknown_user(self):
        server = self.serve_with(f"kim:{{PLAIN}}{PASSWORD}\nodd:{{NTLM}}00\nout:{{PLAIN}}{PASSWORD}::::::nologin\n")
        self.assertEqual(server.imap().refusal(f"LOGIN odd {PASSWORD}"), "NO UNAVAILABLE")
        self.assertEqual(server.imap().refusal(f"LOGIN out {PASSWORD}"), WRONG)
        (self.directory / "users").unlink()
        time.sleep(1.1)  # The file is read once a second at most.
        self.assertEqual(server.imap().refusal(f"LOGIN kim {PASSWORD}"), "NO UNAVAILABLE")
        self.assertRegex(server.lmtp().deliver(b"A: b\r\n", "kim")[0], "^4")

    def test_a_passwd_file_that_goes_right_after_the_start_does_not_end_the_server(self):
        self.configure('threads = 16\nembedded.directory = "data"\nauth.passwd_file = "users"')
        for _ in range(5):
            (self.directory / "users").write_text(f"kim:{{PLAIN}}{PASSWORD}\n")
            server = self.serve()
            (self.directory / "users").unlink()
            time.sleep(0.1)
            server.imap().ok("NOOP")
            server.stop()

    def test_only_a_master_user_acts_for_another(self):
        server = self.serve_with(f"boss:{{PLAIN}}master\nkim:{{PLAIN}}{PASSWORD}\nlee:{{PLAIN}}{PASSWORD}\n")
        server.imap("kim").append("INBOX", "A: b\r\n")
        for command in ['LOGIN "kim*boss" master', "AUTHENTICATE PLAIN " + encoded("kim\0boss\0master")]:
            client = server.imap()
            client.ok(command)
            self.assertIn("MESSAGES 1", client.ok("STATUS INBOX (MESSAGES)"))
        for command in [f'LOGIN "kim*boss" {PASSWORD}', b"LOGIN" + literal("kim*lee") + literal(PASSWORD),
                        "AUTHENTICATE PLAIN " + encoded(f"kim\0lee\0{PASSWORD}")]:
            self.assertEqual(server.imap().refusal(command), WRONG, command)
        self.assertIn("master_login", server.log())


if __name__ == "__main__":
    unittest.main()
