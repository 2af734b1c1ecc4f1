"""POP3, by hand and with mpop and Python's poplib."""

import poplib
import re
import ssl
import subprocess
import unittest

from rig.checks import TIMEOUT
from rig.dovecot import OWNER, Dovecot
from rig.pop3 import Pop3
from rig.users import PASSWORD
from support.certificates import make_certificate
from support.store import StoreTest

MESSAGES = [b"Subject: %d\r\n\r\n.\r\n..two\r\nthree\r\n" % it for it in range(3)]


class Sessions(StoreTest):
    def setUp(self):
        super().setUp()
        make_certificate(self.directory, "mail", "DNS:localhost")
        self.configure_embedded('[tls]\ncertificate = "mail.pem"\nkey = "mail.key"\n')
        self.add_user("kim")
        self.server = self.serve("--imap", "0", "--pop3", "0", "--pop3s", "0")
        self.imap = self.server.imap("kim")
        self.imap.append("INBOX", *MESSAGES)

    def connect(self, port=None, user="kim"):
        client = Pop3(port or self.server.addresses["pop3"], TIMEOUT)
        self.addCleanup(client.close)
        if user:
            client.log_in(user)
        return client

    def test_it_lists_and_gives_messages(self):
        client, size = self.connect(), len(MESSAGES[0])
        self.assertEqual(client.ask("stat", "LIST 2", "DELE 2", "LIST 2", "RETR 4", "RETR 0", "TOP 1", "STAT"),
                         [f"+OK 3 {3 * size}", f"+OK 2 {size}", "+OK", "-ERR That message is deleted", *["-ERR There is no such message"] * 2,
                          "-ERR TOP needs a message and a number of lines", f"+OK 2 {2 * size}"])
        self.assertEqual(client.all_lines(["LIST", "RETR 3", "TOP 1 1"]), [b"1 %d\r\n3 %d\r\n" % (size, size), MESSAGES[2], b"Subject: 0\r\n\r\n.\r\n"])
        self.assertLessEqual({b"TOP", b"UIDL", b"PIPELINING", b"RESP-CODES", b"UTF8"}, set(client.lines("CAPA").split()))

    def test_it_deletes_only_at_quit_beside_imap(self):
        dropped, reset, client = self.connect(), self.connect(), self.connect()
        uidls = client.lines("UIDL").split()[1::2]
        dropped.ask("DELE 1")
        dropped.close()
        self.assertEqual(reset.ask("DELE 1", "RSET", "QUIT")[-1], "+OK Bye")
        self.assertEqual(self.imap.select("INBOX"), 3)
        self.imap.run("STORE 2 +FLAGS (\\Deleted)", "EXPUNGE")
        self.imap.append("INBOX", MESSAGES[0])
        self.assertEqual(client.ask("RETR 2", "DELE 2", "DELE 1"), ["-ERR Another session has removed that message", "+OK", "+OK"])
        self.assertEqual(client.lines("RETR 3"), MESSAGES[2])
        self.assertEqual(self.imap.select("INBOX"), 3)
        self.assertEqual(client.ask("QUIT"), ["+OK Bye"])
        self.imap.select("INBOX")
        self.assertEqual(self.imap.ask("FETCH 1:* (UID FLAGS)")[:-1], ["* 1 FETCH (UID 3 FLAGS (\\Seen))", "* 2 FETCH (UID 4 FLAGS ())"])
        self.assertEqual(self.connect().lines("UIDL").split()[1], uidls[2])

    def test_logins(self):
        self.assertEqual(self.connect(user=None).ask("STAT", "PASS x", "USER kim", "PASS wrong", "AUTH PLAIN", "*"),
                         ["-ERR Unknown command, or log in first", "-ERR Send USER first", "+OK", "-ERR [AUTH] Wrong name or password", "+ ", "-ERR Cancelled"])
        context = ssl.create_default_context(cafile=self.directory / "mail.pem")
        client = poplib.POP3_SSL("localhost", self.server.addresses["pop3s"], context=context, timeout=TIMEOUT)
        self.addCleanup(client.close)
        client.utf8()
        client.user("kim")
        client.pass_(PASSWORD)
        client.dele(1)
        self.ok("session", "kick", "kim")
        self.assertRaises((poplib.error_proto, OSError), client.quit)
        self.assertEqual(self.server.imap("kim").select("INBOX"), 3)

    def test_mpop_fetches_each_message_once_over_stls(self):
        fetched = self.directory / "fetched"

        def fetch(keep):
            subprocess.run(["mpop", "--quiet", "--host=localhost", f"--port={self.server.addresses['pop3']}", "--tls=on", "--auth=plain",
                            f"--tls-trust-file={self.directory}/mail.pem", "--user=kim", f"--passwordeval=echo '{PASSWORD}'",
                            f"--uidls-file={self.directory}/uidls", f"--delivery=mbox,{fetched}", f"--keep={keep}"], check=True, timeout=TIMEOUT)

        fetch("on")
        self.imap.append("INBOX", b"Subject: 3\r\n\r\n")
        fetch("off")
        self.assertEqual(re.findall("^Subject: (.)", fetched.read_text(), re.M), list("0123"))
        self.assertEqual(self.imap.select("INBOX"), 0)

    def test_stat_and_uidl_read_no_message(self):
        self.imap.append("INBOX", b"Subject: x\r\n\r\n" + b"line\r\n" * 100_000)
        max(self.data.glob("chunks/*/*"), key=lambda it: it.stat().st_size).write_bytes(b"rot")
        client = self.connect()
        self.assertEqual(len(client.lines("UIDL").splitlines()), 4)
        self.assertEqual(client.ask("STAT", "RETR 4"), [f"+OK 4 {600_014 + 3 * len(MESSAGES[0])}", "-ERR [SYS/TEMP] Stored data is damaged"])

    def test_uidls_stay_dovecots_through_import_backup_and_export(self):
        def uidls_in_dovecot(top):
            settings = f"ssl = no\nmail_location = maildir:{top}/mail\npassdb {{\n driver = static\n args = nopassword=y\n}}\n" \
                       f"userdb {{\n driver = static\n args = uid={OWNER.pw_uid} gid={OWNER.pw_gid}\n}}\n"
            with Dovecot(top, settings, ["pop3"]) as dovecot:
                return self.connect(dovecot.addresses["pop3"]).lines("UIDL")

        self.directory.chmod(0o711)
        maildir = self.directory / "old/mail"
        for name in "cur", "new", "tmp":
            (maildir / name).mkdir(parents=True)
        for name, message in zip("ab", MESSAGES):
            (maildir / f"cur/{name}:2,").write_bytes(message)
        (maildir / "dovecot-uidlist").write_text("3 V1700000000 N28\n26 :a\n27 W33 PUID27-99 :b\n")
        theirs = uidls_in_dovecot(maildir.parent)
        self.assertEqual(theirs, b"1 0000001a6553f100\r\n2 UID27-99\r\n")

        self.add_user("lee")
        self.ok("import", "lee", maildir)
        self.assertEqual(self.connect(user="lee").lines("UIDL"), theirs)
        self.ok("backup", self.directory / "backup")
        self.store = ["--data", self.directory / "restored"]
        self.ok("restore", self.directory / "backup")
        (self.directory / "new").mkdir()
        self.ok("export", "lee", self.directory / "new/mail")
        self.assertEqual(uidls_in_dovecot(self.directory / "new"), theirs)


if __name__ == "__main__":
    unittest.main()
