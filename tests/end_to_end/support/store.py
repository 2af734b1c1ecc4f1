"""The bases of all tests: a new store, and the real program on it."""

import json
import os
import secrets
import unittest
from pathlib import Path

from rig.ceph import Ceph
from rig.checks import TIMEOUT
from rig.connection import as_bytes
from rig.program import Program
from rig.users import PASSWORD
from support.directories import temporary_directory
from support.server import ServerUnderTest

# For a test with a tiny quota, which a warning would fill.
NO_QUOTA_WARNINGS = "[quota]\nwarn_percent = []\n"


def shared_cluster():
    """The one that tools/test starts for all tests."""
    return Ceph(Path(os.environ["RESTANTE_CEPH_CONF"]))


class StoreTest(unittest.TestCase):
    """Each test has a new embedded store, unless it calls use_ceph()."""

    def setUp(self):
        self.directory = self.enterContext(temporary_directory())
        self.data = self.directory / "data"
        self.store = ["--data", self.data]

    def use_ceph(self):
        self.store = ["--ceph", shared_cluster().conf]

    def configure(self, text):
        file = self.directory / "restante.toml"
        file.write_bytes(as_bytes(text))
        self.store = ["--config", file]

    def configure_embedded(self, text):
        self.configure(f'[embedded]\ndirectory = "data"\n{text}')

    def program(self):
        return Program(*self.store, timeout=TIMEOUT)

    def command(self, *arguments, stdin=b""):
        """Returns the exit status, the output and the error output."""
        status, output, errors = self.program().run(*arguments, stdin=stdin)
        return status, output.decode(), errors

    def command_json(self, *arguments, status=0):
        """What a command prints with --json. It must exit with `status`."""
        exited, output, errors = self.command(*arguments, "--json")
        self.assertEqual(exited, status, (arguments, output, errors))
        return json.loads(output)

    def ok(self, *arguments):
        """The output of a command that must succeed."""
        return self.program().ok(*arguments)

    def add_user(self, name=None):
        name = name or "user-" + secrets.token_hex(6)  # Tests share the Ceph cluster.
        self.assertEqual(self.command("user", "add", name, stdin=f"{PASSWORD}\n".encode()), (0, "", ""))
        return name

    def serve(self, *flags, wrapper=()):
        command = self.program().command_line("serve", *(flags or ("--imap", "0", "--lmtp", "0")))
        server = ServerUnderTest(self, [*wrapper, *command])
        self.assertTrue(server.addresses, server.ready_line)
        return server


class SessionTest(StoreTest):
    """Each test begins with the user kim logged in."""

    def setUp(self):
        super().setUp()
        self.add_user("kim")
        self.server = self.serve()
        self.client = self.server.imap("kim")

    def fill(self, *messages):
        self.client.append("INBOX", *messages)
        self.assertIn(f"* {len(messages)} EXISTS", self.client.ask("SELECT INBOX"))

    def assert_answers(self, *pairs):
        for command, answer in pairs:
            self.assertEqual(self.client.ok(command), answer, command)

    def assert_refusals(self, *pairs):
        for command, refusal in pairs:
            self.assertEqual(self.client.refusal(command), refusal, command[:200])
