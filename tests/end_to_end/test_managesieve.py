"""ManageSieve, by hand and with sieve-connect."""

import base64
import os
import re
import subprocess
import unittest

from rig.checks import TIMEOUT
from rig.connection import Connection
from rig.users import PASSWORD
from support.certificates import make_certificate
from support.store import StoreTest

LOGIN = 'AUTHENTICATE "PLAIN" "' + base64.b64encode(f"\0kim\0{PASSWORD}".encode()).decode() + '"'


def literal(text):
    return f"{{{len(text.encode())}+}}\r\n{text}"


class ManageSieve(StoreTest):
    def setUp(self):
        super().setUp()
        make_certificate(self.directory, "mail", "DNS:localhost")
        self.configure_embedded('[tls]\ncertificate = "mail.pem"\nkey = "mail.key"\n[sieve]\nlisten = "127.0.0.1:0"\n')
        self.add_user("kim")
        self.server = self.serve()
        self.client = Connection(self.server.addresses["sieve"], TIMEOUT)
        self.addCleanup(self.client.close)
        self.greeting = self.response()

    def response(self):
        text = ""
        while True:
            text += (line := self.client.read())
            if size := re.search(r"\{(\d+)\}$", line):
                text += "\n" + self.client.file.read(int(size[1])).decode() + self.client.read()
            if line.startswith(("OK", "NO", "BYE")):
                return text
            text += "\n"

    def assert_answers(self, *pairs):
        self.client.send("".join(command + "\r\n" for command, _ in pairs))
        for command, answer in pairs:
            self.assertEqual(self.response().removesuffix(' "Done"'), answer, command[:80])

    def test_a_session(self):
        self.assertRegex(self.greeting, r'(?s)"SIEVE" "body .* vacation .*"SASL" "PLAIN LOGIN"\n"STARTTLS".*"VERSION" "1.0"')
        self.assertNotIn("pipe", self.greeting)
        self.assert_answers(
            ("LISTSCRIPTS", 'NO "Log in first"'),
            ('AUTHENTICATE "LOGIN"\r\n"*"', '"VXNlcm5hbWU6"\nNO "Cancelled"'),
            (LOGIN, 'OK "Logged in"'),
            ('putscript "a\\"ü" ' + literal("keep;\r\n"), "OK"),
            ('PUTSCRIPT "a\\"ü" "keep; a; b;"', 'NO {85}\nline 1, column 7: there is no command "a"\r\nline 1, column 10: there is no command "b"'),
            ('CHECKSCRIPT "stop;"', "OK"),
            ('SETACTIVE "b"', 'NO (NONEXISTENT) "there is no such script"'),
            ('SETACTIVE "a\\"ü"', "OK"),
            ('PUTSCRIPT "c" "stop;"', "OK"),
            ('RENAMESCRIPT "a\\"ü" "c"', 'NO (ALREADYEXISTS) "a script has that name already"'),
            ('RENAMESCRIPT "a\\"ü" ' + literal("b"), "OK"),
            ("LISTSCRIPTS", '"b" ACTIVE\n"c"\nOK'),
            ('GETSCRIPT "b"', "{7}\nkeep;\r\n\nOK"),
            ('DELETESCRIPT "b"', 'NO (ACTIVE) "the active script cannot be removed"'),
            ('SETACTIVE ""', "OK"),
            ('DELETESCRIPT "b"', "OK"),
            ('NOOP "x"', 'OK (TAG "x")'),
            ("UNAUTHENTICATE", "OK"),
            ('GETSCRIPT "c"', 'NO "Log in first"'),
            ("LOGOUT", 'OK "Bye"'))

    def test_limits_leave_the_session_in_step(self):
        large = "#" * (1 << 20)
        self.assert_answers(
            (LOGIN, 'OK "Logged in"'),
            ('PUTSCRIPT "a" ' + literal("LOGOUT\r\n" * 200_000), 'NO (QUOTA) "That is too long"'),
            *[(f'PUTSCRIPT "{it}" ' + literal(large), "OK") for it in range(4)],
            ('HAVESPACE "4" 1', 'NO (QUOTA) "an account has at most 64 scripts, with 4194304 bytes in all"'),
            ('HAVESPACE "3" 1', "OK"),
            ('PUTSCRIPT "a" {99999999999+}', 'BYE (QUOTA/MAXSIZE) "The command is too long"'))

    def test_a_kick_ends_the_session(self):
        self.assert_answers((LOGIN, 'OK "Logged in"'))
        self.ok("session", "kick", "kim")
        self.assertRegex(self.response(), "^BYE ")

    def test_sieve_connect_works_over_starttls(self):
        script = self.directory / "filter.sieve"
        script.write_text('require "fileinto";\nfileinto "Grüße";\n')

        def run(*arguments):
            done = subprocess.run(["sieve-connect", "--nosrv", "-4", "--server", "localhost", "--port", str(self.server.addresses["sieve"]),
                                   "--tlscafile", self.directory / "mail.pem", "--user", "kim", "--passwordfd", "0", *arguments],
                                  input=PASSWORD + "\n", text=True, capture_output=True, timeout=TIMEOUT, env={"PATH": os.defpath})
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            return done.stdout

        run("--localsieve", script, "--remotesieve", "filter", "--upload")
        run("--remotesieve", "filter", "--activate")
        self.assertIn('"filter" ACTIVE', run("--list"))
        self.assertIn("Grüße", run("--remotesieve", "filter", "--localsieve", "-", "--download"))


if __name__ == "__main__":
    unittest.main()
