"""Writes the fixtures of the program's version, which test_compatibility.py opens from then on."""

import json
import unittest

from rig.checks import wait_until
from rig.imap import literal
from rig.users import PASSWORD
from support.fixtures import FIXTURES, KIM, SETTINGS, FixtureTest
from support.messages import letter, write_files

MULTIPART = ('From: =?utf-8?q?J=C3=BCrgen?= <lee@example.org>\r\nSubject: a letter\r\nMessage-ID: <1@example.org>\r\n'
             'Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n'
             'Grüße, and a kiwi.\r\n--b\r\nContent-Type: image/png\r\nContent-Transfer-Encoding: base64\r\n\r\n'
             'AAAA\r\n--b--\r\n')
LARGE = letter(0) + b"0123456789abcd\r\n" * 300_000  # Of two chunks.


class Fixtures(FixtureTest):
    def populate(self):
        for name in ["kim", "lee"]:
            self.succeed("user", "add", name, stdin=PASSWORD.encode() + b"\n")
        self.succeed("user", "quota", "kim", "--messages", "5000")
        write_files(self.directory / "maildir", {
            "dovecot-uidlist": b"3 V1234 N9\n7 :1500000000.a\n", "cur/1500000000.a:2,S": letter(7)}, 1_500_000_000)
        self.succeed("import", "lee", self.directory / "maildir")
        self.start()
        self.assertEqual(self.server.lmtp().deliver(letter(1), "kim"), ["250 2.0.0"])
        self.client.append("INBOX", *map(letter, range(2, 80)))  # Enough for a fold.
        for command in ["CREATE Outgoing (USE (\\Sent))", "CREATE Junk", "CREATE Work/2024", "SUBSCRIBE Work/2024",
                        "CREATE Gone", "DELETE Gone", "SETACL Work/2024 lee lrs",
                        'SETMETADATA Work/2024 (/shared/comment "ours" /private/comment "mine")',
                        'SETMETADATA "" (/private/comment "everywhere")',
                        b'APPEND Work/2024 (\\Seen tax) "04-Feb-2009 08:00:00 +0100"' + literal(MULTIPART),
                        b"APPEND Outgoing" + literal(LARGE), "SELECT INBOX", "UID COPY 1:3 Work/2024",
                        "UID MOVE 4 Junk", "UID STORE 2,10:75 +FLAGS (\\Deleted)", "EXPUNGE",
                        "UID STORE 5 +FLAGS (\\Flagged later)"]:
            self.client.ok(command)
        self.succeed("deliver", "lee", stdin=letter(8))
        self.api.ok("POST", KIM + "/uploads", letter(90))
        self.api.ok("POST", KIM + "/submissions?from=kim@example.org&to=lee@example.org&hold_for=3600", letter(91))
        self.succeed("job", "run", "quota-recount", "kim")
        wait_until(lambda: self.api.ok("GET", "/v1/learning?dead=true"))
        self.succeed("index", "update", "kim")

    def keep(self, name, content, record):
        folder = FIXTURES / self.succeed("--version").split()[1]
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / f"{name}.json").open("x") as file:  # A fixture is never replaced.
            file.write(json.dumps(record, indent=1) + "\n")
        self.tar("--owner=0", "--group=0", "--exclude=socket", "-cJf", folder / f"{name}.tar.xz", content)

    def record_and_stop(self):
        record = {"mail": self.read_what_backups_hold(), "rest": self.read_the_rest()}
        self.server.stop()
        return record

    def test_embedded_store_with_its_index_and_backup(self):
        self.configure_embedded(SETTINGS)
        self.populate()
        record = self.record_and_stop()
        self.keep("embedded", "data", record)
        self.succeed("index", "export", "kim", self.directory / "index")
        self.keep("index", "index", self.read_index())
        self.succeed("backup", self.directory / "backups")
        self.keep("backup", "backups", record["mail"])

    def test_ceph(self):
        self.use_pool()
        self.populate()
        record = self.record_and_stop()
        self.cluster.rados(self.pool, "export", self.directory / "pool")
        self.keep("ceph", "pool", record)


if __name__ == "__main__":
    unittest.main()
