"""Mail moves from a real Dovecot to Restante and back, and its clients do not notice.

RESTANTE_REAL_MAIL can name a directory with *.eml under it, to take the place of the generated mail.
"""

import os
import random
import re
import unittest
from pathlib import Path

from rig.checks import wait_until
from rig.dovecot import chown_for_dovecot
from support.accounts import log_in, read_account, succeeding
from support.certificates import FAR_HOST
from support.dovecot import MASTER_PASSWORD, DovecotPeer
from support.imports import ImportTest
from support.mbsync import Mbsync

# Nested without their parents, with a space, with "&", and in German and Japanese.
FOLDERS = ["Work", "Work.2024.Tax returns", "R&-D", "Entw&APw-rfe", "&ZeVnLIqe-.&U,BTFw-", "Outgoing"]
FLAGS = ["\\Seen", "\\Answered", "\\Flagged", "\\Draft", "$Forwarded", "project-x"]


def generated_mail():
    rng = random.Random(1)
    bodies = [b"", b".\r\n..\r\n", b"x" * 20_000 + b"\r\n", b"From here\r\n>From there\r\n\r\nFrom afar\r\n",
              "Grüße\r\n".encode() + b"\xff\xfe\r\n", b"\r\n\r\n", b"bare\rCR\r\n"]
    for size in [300_000, *(rng.randrange(8000) for _ in range(60))]:
        bodies.append(rng.randbytes(size // 2).hex("\n", 38).replace("\n", "\r\n").encode() + b"\r\n")
    fields = [b"", b"X-Keywords:   \r\n", b"", b"X-Status: D\r\nX-Keywords: \r\n", b"X-IMAPbase: 1 1\r\n"]
    return [b"Message-ID: <%d@example.org>\r\n%sSubject: mail\r\n\r\n%s" % (number, fields[number % len(fields)], body)
            for number, body in enumerate(bodies)]


def real_mail(directory):
    for file in sorted(Path(directory).rglob("*.eml")):
        lines = file.read_bytes().removesuffix(b"\n").split(b"\n")
        yield b"".join(it.removesuffix(b"\r") + b"\r\n" for it in lines[lines[0].startswith(b"From ") :])


REAL_MAIL = os.environ.get("RESTANTE_REAL_MAIL")
MAIL = list(real_mail(REAL_MAIL)) if REAL_MAIL else generated_mail()


def as_dovecot_serves_mbox(message):
    """It leaves the quoting in place: of "From ", and of the fields in which an mbox keeps its state."""
    header, gap, body = re.sub(rb"(?m)^(>*From )", rb">\1", message).partition(b"\r\n\r\n")
    quoted = rb"(?im)^(?=(Status|X-Status|X-Keywords|X-UID|X-IMAP|X-IMAPbase|Content-Length):)"
    return re.sub(quoted, b"X-Quoted-", header) + gap + body


def uid_command(client, verb, uids, *arguments):
    succeeding(client.uid(verb, ",".join(map(str, uids)), *arguments))


def expunge(client, uids):
    uid_command(client, "STORE", uids, "+FLAGS.SILENT", "(\\Deleted)")
    uid_command(client, "EXPUNGE", uids)


class FromDovecot(ImportTest):
    def setUp(self):
        super().setUp()
        self.dovecot = DovecotPeer(self, {"kim": "maildir:~/kim", "maildir": "maildir:~/maildir",
                                      "mbox": "mbox:~/mbox:UTF-8:INBOX=~/mbox/INBOX.mbox"})
        self.maildir = self.dovecot.top / "kim"
        self.url = f"imap://kim@127.0.0.1:{self.dovecot.imap_port}"
        self.dovecot.deliver("kim", MAIL)
        with log_in(self.dovecot.imap_port, "kim") as client:
            self.file_mail(client)

    def file_mail(self, client):
        rng, uids = random.Random(2), range(1, len(MAIL) + 1)
        succeeding(client.select("INBOX"))
        for flag in FLAGS:
            uid_command(client, "STORE", rng.sample(uids, len(uids) // 3), "+FLAGS.SILENT", f"({flag})")
        for place, name in enumerate(FOLDERS):
            succeeding(client.create(f'"{name}"'))
            succeeding(client.append(f'"{name}"', "(old)", f'"1{place}-Feb-2009 08:00:00 +0100"', MAIL[1]))
            uid_command(client, "MOVE", uids[10 + place :: 12], f'"{name}"')
        succeeding(client.create("Empty"))
        for name in ["INBOX", *FOLDERS[1:5]]:
            succeeding(client.subscribe(f'"{name}"'))
        expunge(client, [9, *uids[-3:]])  # UIDNEXT is then well above the last UID.
        succeeding(client.select("Work"))
        expunge(client, [1])

    def change_mail(self):
        """Three messages come, two get other flags and two go."""
        self.dovecot.deliver("kim", MAIL[:2])
        with log_in(self.dovecot.imap_port, "kim") as client:
            succeeding(client.create("Work.Later"))
            succeeding(client.subscribe("Work.Later"))
            succeeding(client.select("INBOX"))
            uid_command(client, "STORE", [2, 3], "FLAGS.SILENT", "(\\Seen later)")
            uid_command(client, "MOVE", [4], "Work.Later")
            expunge(client, [5])

    def theirs(self, user="kim"):
        return read_account(self.dovecot.imap_port, user)

    def assert_same(self, copy, original):
        self.assert_same_folders(copy, original)
        self.assertEqual(copy.subscriptions, original.subscriptions)

    def assert_same_folders(self, copy, original):
        self.assertEqual(copy.folders.keys(), original.folders.keys())
        for name, folder in original.folders.items():
            other = copy.folders[name]
            self.assertEqual((other.uid_validity, other.uid_next, list(other.messages)),
                             (folder.uid_validity, folder.uid_next, list(folder.messages)), name)
            for uid, message in folder.messages.items():
                self.assertEqual(other.messages[uid], message, (name, uid))

    def synced_client(self):
        client = Mbsync(self)
        self.assertEqual(client.sync(self.dovecot.imap_port, "kim"), self.theirs().count())
        return client

    def assert_notices_nothing(self, client, *where):
        before = client.files()
        self.assertEqual(client.sync(*where), 0)
        self.assertEqual(client.files(), before)

    def files_of_dovecot(self):
        return sorted(it for it in self.maildir.rglob("*") if it.parent.name in ("cur", "new"))

    def move_in_two_runs(self, first, second):
        client = self.synced_client()
        original, files = self.theirs(), self.files_of_dovecot()
        self.assertEqual(len(original.folders), len(FOLDERS) + 2)
        self.assert_counts(self.run_import(first), copied=original.count(), folders=len(original.folders))
        self.assertEqual(self.files_of_dovecot(), files)
        self.assert_same(self.ours(), original)
        self.assert_notices_nothing(client, self.port, "kim")
        self.assert_counts(self.run_import(first), unchanged=original.count(), bytes=0)
        self.run_import(second, "--verify")

        self.change_mail()
        with log_in(self.port, "kim") as here:
            succeeding(here.select("INBOX"))
            uid_command(here, "STORE", [6], "+FLAGS.SILENT", "(mine)")
        self.assertEqual(self.try_import(second, "--verify")[0], os.EX_DATAERR)
        self.assert_counts(self.run_import(second, "--expunge"), copied=3, reflagged=2, expunged=2)
        expected = self.theirs()
        expected.folders["INBOX"].messages[6].flags.add("mine")
        self.assert_same(self.ours(), expected)
        self.assertEqual(client.sync(self.port, "kim"), 3)

    def test_from_the_maildir(self):
        self.move_in_two_runs(self.maildir, self.maildir)

    def test_over_imap(self):
        self.move_in_two_runs(self.url, self.url)
        self.assertEqual(self.ours().uses, {"Outgoing": {"\\Sent"}})

    def test_from_the_maildir_and_then_over_imap(self):
        self.move_in_two_runs(self.maildir, self.url)

    def test_over_tls_and_as_a_master_user(self):
        original, trust = self.theirs(), ["--ca-file", self.dovecot.certificate]
        imaps = f"imaps://kim@localhost:{self.dovecot.imaps_port}"
        for url, flags in [(imaps, []), (imaps.replace("localhost", "127.0.0.1"), trust)]:
            status, _, errors = self.try_import(url, *flags)
            self.assertEqual(status, os.EX_NOPERM)
            self.assertIn("certificate", errors)
        self.assertEqual(self.ours().count(), 0)

        report = self.run_import(imaps, *trust, "--master-user", "admin", password=MASTER_PASSWORD)
        self.assert_counts(report, copied=original.count())
        self.assert_same(self.ours(), original)
        report = self.run_import(f"imap://kim@{FAR_HOST}:{self.dovecot.imap_port}", *trust)
        self.assert_counts(report, unchanged=original.count())
        wait_until(lambda: len(re.findall("Login: .*, TLS", self.dovecot.log())) == 2, self.dovecot.log)

    def test_a_message_that_dovecot_cannot_read_is_named_and_stops_no_other(self):
        unreadable = b"Subject: unreadable\r\n\r\nx\r\n"
        self.dovecot.deliver("kim", [unreadable, MAIL[0]])
        expected, files = self.theirs(), self.files_of_dovecot()
        uid = list(expected.folders["INBOX"].messages)[-2]
        del expected.folders["INBOX"].messages[uid]
        next(it for it in files if b"Subject: unreadable" in it.read_bytes()).chmod(0)

        report = self.run_import(self.url, status=os.EX_DATAERR)
        self.assert_counts(report, copied=expected.count(), failures=1)
        self.assertEqual([it["place"] for it in report["remarks"] if it["failure"]], [f"{self.url}/INBOX/;UID={uid}"])
        self.assert_same(self.ours(), expected)

    def test_from_an_mbox_of_dovecots(self):
        (self.dovecot.top / "mbox").mkdir()
        chown_for_dovecot(self.dovecot.top / "mbox")
        self.dovecot.deliver("mbox", MAIL[:8])
        original = self.theirs("mbox")
        self.assert_counts(self.run_import(self.dovecot.top / "mbox"), copied=8)
        self.assert_same(self.ours(), original)

    def export(self, kind):
        """To the Dovecot user of that name."""
        self.run_import(self.url)
        status, _, errors = self.command("export", "kim", self.dovecot.top / kind, "--format", kind)
        self.assertEqual(status, 0, errors)
        chown_for_dovecot(self.dovecot.top / kind)

    def test_dovecot_serves_an_exported_maildir(self):
        client = self.synced_client()
        self.export("maildir")
        self.assert_same(self.theirs("maildir"), self.theirs())
        self.assert_notices_nothing(client, self.dovecot.imap_port, "maildir")
        self.assertNotIn("SHA256SUMS", self.dovecot.log())

    def test_dovecot_serves_an_exported_mbox_tree(self):
        client, expected = self.synced_client(), self.theirs()
        self.export("mbox")
        served = self.theirs("mbox")
        # To Dovecot, the ending of a file is part of the folder's name. So only INBOX is as clients knew it.
        served.folders = {name.removesuffix(".mbox"): it for name, it in served.folders.items()}
        for message in (it for folder in expected.folders.values() for it in folder.messages.values()):
            message.body = as_dovecot_serves_mbox(message.body)
            message.size = len(message.body)
        self.assert_same_folders(served, expected)
        self.assert_notices_nothing(client, self.dovecot.imap_port, "mbox", "all:INBOX")
        self.assertNotIn("SHA256SUMS", self.dovecot.log())


class OtherLayouts(ImportTest):
    def serve_from(self, location):
        self.dovecot = DovecotPeer(self, {"kim": location})
        self.files, self.url = self.dovecot.top / "kim", f"imap://kim@127.0.0.1:{self.dovecot.imap_port}"
        self.dovecot.deliver("kim", MAIL[:2])
        client = self.enterContext(log_in(self.dovecot.imap_port, "kim"))
        succeeding(client.select("INBOX"))
        return client

    def assert_same_mail(self):
        self.assertEqual(self.ours().folders, read_account(self.dovecot.imap_port, "kim").folders)

    def assert_named(self, words):
        for flags in [], ["--verify"]:
            self.assertIn(words, self.run_import(self.files, *flags, status=os.EX_DATAERR)["remarks"][0]["text"])

    def test_dirname(self):
        client = self.serve_from("maildir:~/kim:LAYOUT=fs:DIRNAME=mAildir")
        for name in ("Work", "Work/Sub"):
            succeeding(client.create(name))
            uid_command(client, "COPY", [1], name)
        read_account(self.dovecot.imap_port, "kim")
        self.run_import(self.files)
        self.assert_same_mail()

    def test_control_files_elsewhere(self):
        self.serve_from("maildir:~/kim:CONTROL=~/control:INDEX=~/index")
        self.assert_named("CONTROL=")

    def test_a_27th_keyword_is_named_and_comes_over_imap(self):
        uid_command(self.serve_from("maildir:~/kim"), "STORE", [1], "FLAGS", f"({' '.join(f'k{it}' for it in range(27))})")
        self.assert_named("over IMAP")
        self.assert_counts(self.run_import(self.url), reflagged=1)
        self.assert_same_mail()

    def test_a_file_that_had_no_uid_yet_does_not_come_again_over_imap(self):
        self.server.imap("kim").append("INBOX", MAIL[3])  # So the two sides share no UID.
        self.serve_from("maildir:~/kim")
        (self.files / "new/1700000000.M1P2.host").write_bytes(MAIL[2])
        chown_for_dovecot(self.files)
        self.assert_counts(self.run_import(self.files, status=os.EX_DATAERR), copied=3, failures=1)
        self.assert_counts(self.run_import(self.url, "--expunge", status=os.EX_DATAERR), unchanged=3, failures=1)


if __name__ == "__main__":
    unittest.main()
