"""For tests that harm a store. `self.raw` reads and changes its records behind the program's back."""

import os
import secrets

from rig.harms import CephStore, EmbeddedStore, ObjectId
from support.accounts import read_account
from support.ceph import OwnPoolsTest
from support.messages import letter, without_trace

NO_NIGHTLY_SCRUB = "[jobs]\nscrub_interval_seconds = 0\nretention_interval_seconds = 0\n"
SAVED, DEFERRED = ["250 2.0.0"], ["451 4.3.0"]


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


class RawStoreTest(OwnPoolsTest):
    def use_raw_embedded(self, settings=NO_NIGHTLY_SCRUB):
        self.configure_embedded(settings)
        self.raw = EmbeddedStore(self.data)

    def use_raw_ceph(self, settings=NO_NIGHTLY_SCRUB, data_role="data"):
        """With "index" for `data_role`, one pool serves as both."""
        prefix = "raw-" + secrets.token_hex(4)
        self.index_pool, data_pool = f"{prefix}-index", f"{prefix}-{data_role}"
        for pool in {self.index_pool, data_pool}:
            self.cluster.ceph("osd", "pool", "create", pool, "1", "1")
        self.configure(f'[ceph]\nconf = "{self.cluster.conf}"\nindex_pool = "{self.index_pool}"\n'
                       f'data_pool = "{data_pool}"\n{settings}')
        self.raw = CephStore(self.cluster.conf, prefix)
        self.addCleanup(self.raw.close)

    def findings(self, *flags, status=os.EX_OK):
        """The kinds that a scrub reports."""
        return {it["kind"] for it in self.command_json("scrub", *flags, status=status)["findings"]}

    def assert_sound(self):
        self.assertEqual(self.command("scrub", "--sweep")[:2], (os.EX_OK, "0 found, 0 left wrong\n"))


class DamageTest(RawStoreTest):
    """A subclass chooses the store in use_store(). It has the user kim, and a server."""

    maxDiff = 4000

    def setUp(self):
        super().setUp()
        self.use_store()
        self.add_user("kim")
        [self.account] = (it for it in self.raw.objects("index") if it.name == "account")
        self.head = self.part(f"mailbox/{self.account.space}")  # INBOX has the id of its account.
        self.shard = self.part(f"{self.head.name}/0")
        self.start()

    def part(self, name):
        return ObjectId("index", self.account.space, name)

    def start(self):
        self.server = self.serve()
        self.client = self.server.imap("kim")

    def do(self, *commands):
        for command in commands:
            self.client.ok(command)

    def deliver(self, number):
        return self.server.lmtp().deliver(letter(number), "kim")

    def mail(self):
        """The numbers of kim's letters, sorted, for each folder that has any."""
        def number(body):
            body = without_trace(body) if body.startswith(b"Return-Path") else body
            found = int(body.partition(b"Subject: letter ")[2].split()[0])
            self.assertEqual(body, letter(found))
            return found

        folders = read_account(self.server.addresses["imap"], "kim").folders
        return {name: sorted(number(it.body) for it in folder.messages.values())
                for name, folder in folders.items() if folder.messages}
