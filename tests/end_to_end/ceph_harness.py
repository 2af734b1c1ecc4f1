"""For tests that change a store as a whole, and so need Ceph pools of their own."""

import os
import secrets
import subprocess

from harness import PATIENCE, StoreTest


class OwnPoolsTest(StoreTest):
    def setUp(self):
        super().setUp()
        self.conf = os.environ["RESTANTE_CEPH_CONF"]

    def run_tool(self, *command):
        done = subprocess.run([command[0], "-c", self.conf, *command[1:]], capture_output=True, timeout=PATIENCE)
        self.assertEqual(done.returncode, 0, (command, done.stderr))
        return done.stdout.decode()

    def ceph(self, *arguments):
        return self.run_tool("ceph", *arguments)

    def rados(self, pool, *arguments):
        return self.run_tool("rados", "-p", pool, *arguments)

    def create_pool(self, role, *kind):
        name = f"{role}-{secrets.token_hex(4)}"
        self.ceph("osd", "pool", "create", name, "1", "1", *kind)
        return name

    def configure_own_pool(self, text=""):
        pool = self.create_pool("own")
        self.configure(f'[ceph]\nconf = "{self.conf}"\nindex_pool = "{pool}"\ndata_pool = "{pool}"\n{text}')
