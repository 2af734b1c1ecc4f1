"""A real Postfix that has nothing but Restante to ask, set up as the manual says."""

import os
import shutil
import smtplib
import socket
import sqlite3
import unittest
from contextlib import closing

from rig.checks import wait_until
from rig.postfix import Postfix
from rig.users import PASSWORD
from support.recipes import POSTFIXADMIN_TABLES, recipe, with_values
from support.store import NO_QUOTA_WARNINGS, StoreTest

KIM, LEE = "kim@example.org", "lee@example.org"


class WithPostfix(StoreTest):
    def setUp(self):
        super().setUp()
        self.directory.chmod(0o711)
        with closing(sqlite3.connect(self.directory / "users.db")) as database:
            database.executescript(
                POSTFIXADMIN_TABLES + "INSERT INTO domain (domain) VALUES ('example.org');"
                f"INSERT INTO mailbox (username, password, quota) VALUES ('{KIM}', '{{PLAIN}}{PASSWORD}', 0), "
                f"('{LEE}', '{{PLAIN}}{PASSWORD}', 2000);"
                f"INSERT INTO alias (address, goto) VALUES ('team@example.org', '{KIM},{LEE}');")
        self.postfix = Postfix(self.directory / "postfix")
        sockets = self.postfix.directory / "queue/restante"
        sockets.mkdir(0o2750)
        shutil.chown(sockets, group="postfix")
        os.chmod(sockets, 0o2750)
        (self.directory / "secret").write_text("unused")
        self.configure_embedded(
            recipe("Postfix").replace("/var/spool/postfix", str(sockets.parent)) + f'[auth]\ncache_seconds = 0\nmaster_users = "{LEE}"\n'
            + with_values(recipe("PostfixAdmin"), url="sqlite:users.db", password_file="secret") + NO_QUOTA_WARNINGS)
        self.server = self.serve("--imap", "0")
        self.postfix.configure(recipe("Postfix", 2) + "smtpd_tls_auth_only = no\n")
        self.enterContext(self.postfix)

    def smtp(self):
        client = self.enterContext(smtplib.SMTP("127.0.0.1", self.postfix.port, "client.invalid", timeout=30))
        client.ehlo()
        return client

    def rcpt(self, client, recipient, sender="someone@far.example", size=100):
        client.rset()
        code = client.mail(sender, [f"SIZE={size}"])[0]
        return client.rcpt(recipient)[0] if code == 250 else code

    def auth(self, client, name, password, mechanism="PLAIN"):
        client.user, client.password = name, password
        try:
            return client.auth(mechanism, getattr(client, "auth_" + mechanism.lower()), initial_response_ok=mechanism == "PLAIN")[0]
        except smtplib.SMTPAuthenticationError as error:
            return error.smtp_code

    def test_it_looks_up_refuses_a_full_mailbox_and_delivers(self):
        client = self.smtp()
        for recipient, size, code in [("Kim+list@example.org", 100, 250), ("nobody@example.org", 100, 550),
                                      ("kim@far.example", 100, 554), (LEE, 100, 250), (LEE, 3000, 552)]:
            self.assertEqual(self.rcpt(client, recipient, size=size), code, (recipient, self.postfix.log()))
        client.rset()
        client.sendmail("someone@far.example", "team@example.org", "Subject: hello\r\n\r\n")
        for name in KIM, LEE:
            self.postfix.wait_for_log(f"to=<{name}>.*status=sent")
            self.assertIn("MESSAGES 1", self.server.imap(name).ok("STATUS INBOX (MESSAGES)"))

    def test_mail_of_no_declared_size_fills_a_mailbox_within_its_grace_and_is_then_refused_at_rcpt(self):
        self.server.imap(LEE).append("INBOX", "Subject: x\r\n\r\n" + "x" * 1600)
        self.smtp().sendmail("someone@far.example", LEE, "Subject: hello\r\n\r\n", ["SIZE=1"])
        self.postfix.wait_for_log(f"to=<{LEE}>.*status=sent")
        wait_until(lambda: self.rcpt(self.smtp(), LEE, size=0) == 552)

    def test_it_logs_users_in_and_lets_them_send_only_as_themselves(self):
        for mechanism in "PLAIN", "LOGIN":
            client = self.smtp()
            self.assertEqual([client.docmd("AUTH LOGIN")[0], client.docmd("*")[0]], [334, 501])
            self.assertEqual([self.auth(client, KIM, it, mechanism) for it in ("wrong", PASSWORD)], [535, 235])
        for sender, code in [(KIM, 250), ("team@example.org", 250), (LEE, 553), ("kim@far.example", 553)]:
            self.assertEqual(self.rcpt(client, LEE, sender), code, sender)

    def test_a_disabled_user_cannot_send_and_a_master_is_logged(self):
        self.ok("user", "disable", KIM)
        self.assertEqual([self.auth(self.smtp(), it, PASSWORD) for it in (KIM, f"{KIM}*{LEE}")], [535, 235])
        self.assertIn("master_login", self.server.log())

    def test_an_outage_is_a_temporary_failure(self):
        self.assertEqual(self.rcpt(self.smtp(), KIM), 250)
        (self.directory / "users.db").rename(self.directory / "away")
        self.assertEqual(self.rcpt(self.smtp(), "nobody@example.org") // 100, 4)
        self.assertEqual(self.auth(self.smtp(), KIM, PASSWORD), 454)


class Listeners(StoreTest):
    def ask(self, listener, request):
        with socket.create_connection(("127.0.0.1", self.server.addresses[listener]), 30) as connection:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    def test_the_stores_own_users_and_malformed_requests(self):
        for name in KIM, "info":
            self.add_user(name)
        self.server = self.serve("--imap", "0", "--mta-auth", "0", "--mta-policy", "0", "--mta-lookup", "0")
        for request, reply in [("domains Example.org", "OK Example.org"), ("domains far.example", "NOTFOUND "),
                               ("mailboxes kim+x@example.org", f"OK {KIM}"), ("mailboxes info", "NOTFOUND "),
                               ("mailboxes kim\0@example.org", "NOTFOUND "), (f"aliases {KIM}", "NOTFOUND "),
                               (f"senders {KIM}", f"OK {KIM}"), ("senders info@far.example", "NOTFOUND ")]:
            self.assertEqual(self.ask("mta_lookup", f"{len(request)}:{request},".encode()).decode(), f"{len(reply)}:{reply},")
        self.ok("domain", "add", "example.net")
        self.ok("alias", "add", "team@example.net", KIM, "Someone@far.example")
        self.ok("domain", "add", "example.com")
        self.ok("alias", "add", "help@example.com", "info")
        self.ok("alias", "add", "@example.net", "@example.org")
        for request, reply in [("domains example.net", "OK example.net"), ("senders team@example.net", f"OK {KIM}"),
                               ("aliases team+x@example.net", f"OK {KIM},Someone@far.example"),
                               ("senders kim@example.net", f"OK {KIM}"), ("aliases help@example.com", "OK info@example.com")]:
            self.assertEqual(self.ask("mta_lookup", f"{len(request)}:{request},".encode()).decode(), f"{len(reply)}:{reply},")
        self.assertIn(b"TEMP the maps are", self.ask("mta_lookup", b"3:a b,"))
        for request in [b"99999999999:", b"5000:", b"3:abcd", b":,"]:
            self.assertEqual(self.ask("mta_lookup", request), b"")
        self.assertEqual(self.ask("mta_policy", b"recipient=\nsize=x\n\n"), b"action=DUNNO\n\n")
        self.assertRegex(self.ask("mta_auth", b"VERSION\t1\t0\nAUTH\t1\tPLAIN\tresp=?\nAUTH\t2\tNTLM\n"),
                         rb"(?s)^VERSION\t1\t2\nMECH.*SPID.*DONE\nFAIL\t1\nFAIL\t2\n$")


if __name__ == "__main__":
    unittest.main()
