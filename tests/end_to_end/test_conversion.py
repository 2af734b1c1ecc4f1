"""A store of 0.1.0 is converted whole, also when that is cut short, and never under a server of 0.1.0."""

import json
import os
import subprocess
import time
import unittest

import lmdb
import rados

from rig.checks import wait_until
from rig.harms import ObjectId
from support.damage import RawStoreTest, varint
from support.fixtures import FIXTURES, SETTINGS, FixtureTest

SERVE = ("serve", "--lmtp", "0")
REPAIR = ("scrub", "--repair")
CONVERTED = "event=store_converted"
SERVERS = ObjectId("index", "~admin", "servers")


def is_sealed(value):
    return value.startswith(b"~")


def registration(seen):
    """What a server of 0.1.0 writes about itself every minute. `seen` is in seconds since the epoch."""
    name, host, addresses, socket, version = b"00000000000000aa", b"old-host", b"lmtp=127.0.0.1:24", b"", b"0.1.0"
    texts = b"".join(varint(len(it)) + it for it in [name, host, addresses, socket, version])
    no_capabilities, when, idle = b"\0", varint(2 * int(seen * 1e6)), b"\0\0"
    return {b"s/" + name: b"\x01" + texts + no_capabilities + when + when + idle}


class OnBothStores:
    def unpack(self, name):
        self.tar("--no-same-owner", "-xf", FIXTURES / f"0.1.0/{name}.tar.xz")
        self.recorded = json.loads((FIXTURES / f"0.1.0/{name}.json").read_text())["mail"]

    def values(self):
        return {(it, key): value for it in self.raw.objects("index") for key, value in self.raw.omap(it).items()}

    def unsealed(self):
        return [place for place, value in self.values().items() if not is_sealed(value)]

    def convert_by_a_server(self):
        self.start()
        self.assertEqual(self.read_what_backups_hold(), self.recorded)
        wait_until(lambda: CONVERTED in self.server.log(), self.server.log)
        self.server.stop()

    def assert_converted(self):
        self.assertEqual(self.unsealed(), [])
        self.assert_sound()
        self.start()
        self.assertEqual(self.read_what_backups_hold(), self.recorded)
        self.server.stop()
        self.assertNotIn(CONVERTED, self.server.log())

    def kill_when(self, condition, arguments):
        """Returns whether the conversion was still unfinished."""
        command = ["nice", *self.program().command_line(*arguments)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
                              env={**os.environ, "TMPDIR": str(self.directory)}) as process:
            try:
                wait_until(lambda: condition() or process.poll() is not None, pause=0.0001)
            finally:
                process.kill()
            log = process.stderr.read()
        self.assertIn(process.returncode, (0, -9), log)
        return CONVERTED not in log

    def test_a_server_converts_while_it_serves(self):
        self.assertGreater(len(self.unsealed()), 100)
        self.convert_by_a_server()
        self.assert_converted()

    def test_a_repair_converts_and_then_a_value_without_a_checksum_is_damage(self):
        old = self.values()
        status, output, log = self.command(*REPAIR)
        self.assertEqual((status, output), (os.EX_OK, "0 found, 0 left wrong\n"))
        self.assertIn(CONVERTED, log)
        self.assert_converted()

        [(shard, key)] = (place for place in old if place[1] == b"kim")
        self.assertEqual(self.raw.omap(shard)[key][1:-4], old[shard, key])
        self.raw.change_omap(shard, {key: old[shard, key]})
        self.assertIn("damaged_directory", self.findings(status=os.EX_DATAERR))
        self.assertEqual(self.command("deliver", "kim", stdin=b"Subject: x\r\n\r\n")[0], os.EX_TEMPFAIL)


class Embedded(OnBothStores, RawStoreTest, FixtureTest):
    def setUp(self):
        super().setUp()
        self.use_raw_embedded(SETTINGS)
        self.unpack("embedded")

    def unsealed(self):
        return [key for key, value in self.raw.records().items() if key[:1] in b"KMOR" and not is_sealed(value)]

    def test_an_own_record_without_a_checksum_is_damage_afterwards(self):
        old = self.raw.records(b"Od")
        self.succeed(*REPAIR)
        key = min(old)
        self.assertEqual(self.raw.records(key)[key][1:-4], old[key])
        self.raw.change_records({key: old[key]})
        self.assertIn("damaged_record", self.findings(status=os.EX_DATAERR))

    def test_it_is_killed_after_one_commit_and_another(self):
        cut_short = 0
        for commits, arguments in zip([1, 2, 3, 4, 6, 8], [SERVE, REPAIR] * 3):
            self.data.rename(self.directory / f"before-{commits}")
            self.unpack("embedded")
            with lmdb.open(str(self.data / "objects"), readonly=True, lock=False) as objects:
                last = objects.info()["last_txnid"] + commits
                self.kill_when(lambda: objects.info()["last_txnid"] + len(self.raw.log_entries()) >= last, arguments)
            cut_short += bool(self.unsealed())
            self.assertEqual(self.findings(), set())
            self.assertEqual(self.findings("--repair"), set())
            self.assert_converted()
        self.assertGreater(cut_short, 0)


class OnCeph(OnBothStores, RawStoreTest, FixtureTest):
    def setUp(self):
        super().setUp()
        self.use_raw_ceph(f'[admin]\nsocket = "admin"\n{SETTINGS}', data_role="index")
        self.unpack("ceph")
        self.cluster.rados(self.index_pool, "import", self.directory / "pool")

    def has_seal(self, it):
        try:
            return any(map(is_sealed, [*self.raw.omap(it).values(), *self.raw.xattrs(it).values()]))
        except rados.ObjectNotFound:
            return False

    def test_it_is_killed_at_one_step_after_another(self):
        accounts = [it for it in self.raw.objects("index") if it.name == "account"]
        lease = ObjectId("index", "~sweep", "conversion")
        shared = [ObjectId("index", "~accounts", name) for name in ["ix.accounts", "ix.accounts/0", "format"]]
        cut_short = 0
        for step, arguments in zip([SERVERS, *shared, lease, *accounts], [REPAIR, SERVE] * 4):
            cut_short += self.kill_when(lambda: self.has_seal(step), arguments)
            if self.has_seal(lease):
                self.raw.change_xattrs(lease, {b"lock.restante": b""})
                self.raw.change_xattrs(lease, {b"lock.restante": None})  # Or the next would wait for its end.
        self.assertGreater(cut_short, 0)
        self.assertEqual(self.findings(), set())
        self.assertEqual(self.findings("--repair"), set())
        self.assert_converted()

    def test_nothing_is_changed_beside_a_server_of_0_1_0(self):
        self.raw.change_omap(SERVERS, registration(time.time()))
        before = self.values()
        for arguments, wanted in [(SERVE, os.EX_DATAERR), (("user", "list"), os.EX_DATAERR), (REPAIR, os.EX_DATAERR),
                                  (("deliver", "kim"), os.EX_TEMPFAIL)]:
            status, _, complaint = self.command(*arguments, stdin=b"Subject: x\r\n\r\n")
            self.assertEqual(status, wanted, arguments)
            self.assertIn('a server of 0.1.0 on "old-host" is using this store', complaint)
        self.assertEqual(self.values(), before)

        self.raw.change_omap(SERVERS, registration(time.time() - 181))  # It was killed.
        self.convert_by_a_server()
        self.assertEqual(self.unsealed(), [])


if __name__ == "__main__":
    unittest.main()
