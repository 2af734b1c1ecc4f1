"""The base of the tests of import and export."""

import datetime
import json
import os

from rig.connection import as_bytes
from rig.users import PASSWORD, write_users
from support.accounts import read_account
from support.messages import write_files
from support.store import StoreTest

FEBRUARY = datetime.datetime(2024, 2, 4, 9, 5, tzinfo=datetime.UTC)
FROM = b"From kim@example.org Sun Feb  4 09:05:00 2024\n"


def with_lf(message):
    return message.replace(b"\r\n", b"\n")


def mbox_of(*messages, separator=FROM):
    return b"".join(separator + with_lf(it) + b"\n" for it in messages)


class ImportTest(StoreTest):
    """Each test begins with the empty account kim on a running server."""

    maxDiff = 4000

    def setUp(self):
        super().setUp()
        # Hashing a password for each login would take most of the time.
        write_users(self.directory / "users", ["kim"])
        self.configure_embedded('[auth]\npasswd_file = "users"')
        self.server = self.serve()
        self.port = self.server.addresses["imap"]

    def try_import(self, source, *flags, password=PASSWORD):
        return self.command("import", "kim", source, *flags, stdin=as_bytes(password) + b"\n")

    def run_import(self, source, *flags, status=os.EX_OK, **options):
        """Returns the report."""
        exited, output, errors = self.try_import(source, "--json", *flags, **options)
        self.assertTrue(output, errors)
        report = json.loads(output)
        self.assertEqual((exited, report["complete"]), (status, True), (report, errors))
        return report

    def assert_counts(self, report, **counts):
        expected = {"copied": 0, "reflagged": 0, "expunged": 0, "failures": 0} | counts
        self.assertEqual({name: report[name] for name in expected}, expected, report["remarks"])

    def ours(self):
        return read_account(self.port, "kim")


class FileTest(ImportTest):
    def setUp(self):
        super().setUp()
        self.source = self.directory / "source"

    def write(self, files):
        write_files(self.source, files, FEBRUARY.timestamp())

    def bodies(self):
        return {name: [it.body for it in folder.messages.values()]
                for name, folder in self.ours().folders.items() if folder.messages}

    def flags(self, folder="INBOX"):
        return {uid: it.flags for uid, it in self.ours().folders[folder].messages.items()}

    def failures(self, report):
        return {os.path.relpath(it["place"], self.source): it["text"] for it in report["remarks"] if it["failure"]}
