"""TLS, with Python's ssl and with mbsync."""

import re
import signal
import ssl
import subprocess
import unittest

from rig.checks import TIMEOUT, wait_until
from rig.users import PASSWORD
from support.certificates import make_certificate
from support.store import StoreTest

SETTINGS = '[[tls]]\ncertificate = "localhost.pem"\nkey = "localhost.key"\n[[tls]]\ncertificate = "b.example.pem"\nkey = "b.example.key"\n'
MBSYNC = """IMAPStore far
Host localhost
Port {port}
User kim
Pass {password}
SSLType {kind}
AuthMechs LOGIN
CertificateFile {directory}/localhost.pem

MaildirStore near
Path {directory}/mail/
Inbox {directory}/mail/INBOX

Channel all
Far :far:
Near :near:
Patterns *
Create Both
Expunge Both
SyncState *
"""


class Tls(StoreTest):
    def setUp(self):
        super().setUp()
        for name in ["localhost", "b.example"]:
            self.make_certificate(name)
        self.configure_embedded(SETTINGS)
        self.add_user("kim")
        self.server = self.serve("--imap", "0", "--imaps", "0")

    def make_certificate(self, name):
        make_certificate(self.directory, name, f"DNS:{name}")

    def trusting(self, name):
        context = ssl.create_default_context(cafile=self.directory / f"{name}.pem")
        return lambda connected: context.wrap_socket(connected, server_hostname=name)

    def hang_up(self, event):
        self.server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: event in self.server.log(), self.server.log)

    def test_each_name_gets_its_certificate(self):
        for name in ["localhost", "b.example"]:
            client = self.server.imap("kim", "imaps", prepare=self.trusting(name))
            self.assertNotIn("STARTTLS", client.greeting)

    def test_nothing_sent_before_the_handshake_is_executed_after_it(self):
        client = self.server.imap()
        self.assertIn("STARTTLS", client.greeting)
        client.ok(f"STARTTLS\r\nforged LOGIN kim {PASSWORD}")
        client.file.close()
        client.socket = self.trusting("localhost")(client.socket)
        client.file = client.socket.makefile("rb")
        self.assertEqual(client.ask("SELECT INBOX"), ["BAD Log in first"])

    def test_versions_before_1_2_are_refused(self):
        for version, works in [("-tls1_1", False), ("-tls1_2", True)]:
            connect = ["openssl", "s_client", "-connect", f"127.0.0.1:{self.server.addresses['imaps']}", version, "-cipher", "ALL:@SECLEVEL=0"]
            self.assertEqual(subprocess.run(connect, input=b"", capture_output=True).returncode == 0, works)

    def test_sighup_loads_new_certificates_and_keeps_the_old_if_those_are_unfit(self):
        earlier = self.server.imap("kim", "imaps", prepare=self.trusting("localhost"))
        self.make_certificate("localhost")
        trusting = self.trusting("localhost")
        self.hang_up("certificates_loaded")
        (self.directory / "localhost.key").write_text("half written")
        self.hang_up("certificates_kept")
        self.server.imap("kim", "imaps", prepare=trusting)
        earlier.ok("NOOP")
        self.assertIn("localhost.key cannot be read", self.command("serve", "--imaps", "0")[2])

    def mbsync(self, listener, kind):
        file = self.directory / "mbsyncrc"
        file.write_text(MBSYNC.format(port=self.server.addresses[listener], password=PASSWORD, kind=kind, directory=self.directory))
        done = subprocess.run(["mbsync", "-c", file, "-a"], capture_output=True, timeout=TIMEOUT)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_mbsync_syncs_both_ways(self):
        (self.directory / "mail").mkdir()
        self.server.imap("kim").append("INBOX", "Subject: far\r\n\r\nx\r\n")
        self.mbsync("imaps", "IMAPS")
        [fetched] = self.directory.glob("mail/INBOX/new/*")
        self.assertIn(b"Subject: far\n", fetched.read_bytes())
        fetched.rename(fetched.parent.with_name("cur") / (fetched.name + "ST"))
        (fetched.parent / "1.near").write_text("Subject: near\n\ny\n")
        self.mbsync("imap", "STARTTLS")
        self.assertEqual([re.sub(rb"X-TUID: .*\n", b"", it) for it in self.server.messages("kim")], [b"Subject: near\r\n\r\ny\r\n"])


if __name__ == "__main__":
    unittest.main()
