"""Who may reach LMTP and the admin API, and under what TLS."""

import smtplib
import ssl
import unittest

from rig.checks import TIMEOUT
from support.certificates import make_certificate
from support.messages import letter
from support.store import StoreTest

TLS = '[tls]\ncertificate = "server.pem"\nkey = "server.key"\n'


class Listeners(StoreTest):
    def setUp(self):
        super().setUp()
        self.certificate = make_certificate(self.directory, "server", "IP:127.0.0.1")
        self.add_user("kim")

    def lmtp(self):
        client = smtplib.LMTP("127.0.0.1", self.server.addresses["lmtp"], "client.invalid", timeout=TIMEOUT)
        self.addCleanup(client.close)
        client.ehlo()
        return client

    def deliver_under_tls(self, own=None):
        context = ssl.create_default_context(cafile=self.certificate)
        if own:
            context.load_cert_chain(own, own.with_suffix(".key"))
        client = self.lmtp()
        client.starttls(context=context)
        client.sendmail("", "kim", letter(1))

    def test_lmtp_offers_starttls(self):
        self.configure_embedded(TLS)
        self.server = self.serve()
        self.deliver_under_tls()
        self.lmtp().sendmail("", "kim", letter(2))
        self.assertEqual(len(self.server.messages("kim")), 2)

    def test_lmtp_can_demand_a_certificate_and_bounces_nothing_without(self):
        mta, stranger = (make_certificate(self.directory, it, "DNS:mx.invalid") for it in ("mta", "stranger"))
        self.configure_embedded(TLS + '[lmtp]\nclient_ca_file = "mta.pem"')
        self.server = self.serve()
        self.assertEqual(self.lmtp().mail("")[0], 451)
        for own in None, stranger:
            self.assertRaises(OSError, self.deliver_under_tls, own)
        self.deliver_under_tls(mta)
        self.assertEqual(len(self.server.messages("kim")), 1)

    def test_the_admin_listener_can_have_tls(self):
        (self.directory / "token").write_text("t" * 32)
        self.configure_embedded(TLS + '[admin]\ntls = true\ntoken_file = "token"')
        address = f"127.0.0.1:{self.serve('--imap', '0', '--admin', '0').addresses['admin']}"
        self.store = ["--token-file", self.directory / "token", "--server"]
        self.assertEqual(self.ok("https://" + address, "--server-ca-file", self.certificate, "user", "list"), "kim\n")
        self.assertIn("certificate is refused", self.command("https://" + address, "user", "list")[2])
        self.assertEqual(self.command(address, "user", "list")[0], 69)


if __name__ == "__main__":
    unittest.main()
