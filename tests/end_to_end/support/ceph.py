"""For tests that change a store as a whole, and so need Ceph pools of their own."""

import secrets

from support.store import StoreTest, shared_cluster


class OwnPoolsTest(StoreTest):
    def setUp(self):
        super().setUp()
        self.cluster = shared_cluster()

    def create_pool(self, role, *kind):
        name = f"{role}-{secrets.token_hex(4)}"
        self.cluster.ceph("osd", "pool", "create", name, "1", "1", *kind)
        return name

    def configure_own_pool(self, text=""):
        pool = self.create_pool("own")
        self.configure(f'[ceph]\nconf = "{self.cluster.conf}"\nindex_pool = "{pool}"\ndata_pool = "{pool}"\n{text}')
