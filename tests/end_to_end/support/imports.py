"""The base of the tests of import and export."""

import json
import os

from rig.connection import as_bytes
from rig.users import PASSWORD, write_users
from support.accounts import read_account
from support.store import StoreTest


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
