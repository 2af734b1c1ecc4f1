"""On real file systems a migration gives the space back, and survives the loss of all that is not synced."""

import os
import re
import subprocess
import sys
import unittest

from rig.checks import TIMEOUT, wait_until
from rig.volume import Volume, run
from support.chunks import ChunkTest, Store, random_chunks, write_environment

SKIPPED = 77  # CTest's SKIP_RETURN_CODE.
IMAGE_MIB = 320  # XFS takes no less than 300 MiB.
SLACK = 4 << 20  # For the shards and the file system's own records.


class Space:
    mkfs_options = ()

    def setUp(self):
        super().setUp()
        if os.geteuid() != 0:
            self.skipTest("cannot mount: only root may use a loop device")
        self.top = self.directory / "mounted"
        self.volume = Volume(self.top, self.kind, IMAGE_MIB, self.mkfs_options)
        self.addCleanup(self.volume.unmount)
        try:
            self.volume.mount()
        except subprocess.CalledProcessError as failure:
            self.skipTest(f"cannot mount: {failure}")

    def sync(self):
        run("sync", "--file-system", self.top)

    def free_bytes(self):
        self.sync()  # btrfs counts freed space at its next commit, which may be 30 s away.
        found = os.statvfs(self.top)
        return found.f_bavail * found.f_frsize

    def make_store(self, name, chunks):
        store = Store(self, self.top / name)
        write_environment(store.environment, chunks)
        self.sync()
        return store

    def test_the_space_of_removed_chunks_comes_back(self):
        kept, removed = random_chunks(30, 256 << 10), random_chunks(160, 256 << 10)
        store = self.make_store("store", kept | removed)
        store.ok("rm", *removed)
        before = self.free_bytes()
        report = store.json("migrate")
        self.assertGreater(report["bytes_returned"], 190 << 18)
        # XFS and btrfs free a deleted file in the background.
        wait_until(lambda: self.free_bytes() > before + (160 << 18) - SLACK, lambda: (before, self.free_bytes()))
        print(f"{self.kind}: {before} bytes were free, {self.free_bytes()} are; reported: {report['bytes_returned']}")
        store.assert_migrated(kept)

    def test_the_space_that_a_full_store_asks_for_is_enough(self):
        chunks = random_chunks(60, 256 << 10)
        store = self.make_store("store", chunks)
        store.assert_holds(chunks)
        ballast = self.top / "ballast"
        run("fallocate", "--length", str(self.free_bytes() - (12 << 20)), ballast)
        self.sync()
        complaint = store.refuses(os.EX_TEMPFAIL, "both stores are kept", "migrate")
        os.truncate(ballast, ballast.stat().st_size - (int(re.search(r"\((\d+) MiB\)", complaint)[1]) << 20))
        self.sync()
        store.ok("migrate")
        store.assert_migrated(chunks)


class Shutdown(Space):
    def cut_power(self, migration):
        self.volume.cut_power()
        migration.kill()
        migration.wait()
        self.volume.remount()

    def while_copying(self, store):
        migration = store.start_migration("--bytes-per-second", "20K")
        wait_until(lambda: store.status("in_files") > 2)
        self.assertEqual(store.status("migration"), "copying")
        return migration

    def with_writes_in_flight(self, store):
        migration = store.start_migration()
        wait_until(lambda: len(os.listdir(store.root / "chunks.tmp")) > 1 or migration.poll() is not None, pause=0)
        return migration

    def while_verifying(self, store):
        store.configure("chunks.migration.retire = false")
        store.refuses(os.EX_CONFIG, "held back", "migrate")
        store.configure()
        migration = store.start_migration("--bytes-per-second", "20K")
        wait_until(lambda: store.status("migration") == "verifying")
        return migration

    def once_the_environment_is_aside(self, store):
        migration = store.start_migration()
        wait_until(lambda: not store.environment.exists(), pause=0)
        return migration

    def right_after_it_returns(self, store):
        migration = store.start_migration()
        self.assertEqual(migration.wait(TIMEOUT), 0)
        return migration

    def test_a_shutdown_loses_no_chunk_and_brings_none_back(self):
        old, new = random_chunks(60, 30_000), random_chunks(2)
        removed = [*list(old)[:10], min(new)]
        kept = {address: content for address, content in (old | new).items() if address not in removed}
        for moment in (
            self.while_copying,
            self.with_writes_in_flight,
            self.while_verifying,
            self.once_the_environment_is_aside,
            self.right_after_it_returns,
        ):
            with self.subTest(moment.__name__):
                store = self.make_store(moment.__name__, old)
                store.put(new)
                store.ok("rm", *removed)
                self.cut_power(moment(store))
                self.assertEqual(store.json("ls"), sorted(kept))
                store.ok("migrate")
                store.assert_migrated(kept)


class Ext4(Shutdown, ChunkTest):
    kind, mkfs_options = "ext4", ["-b", "4096"]


class Xfs(Shutdown, ChunkTest):
    kind = "xfs"


class Btrfs(Space, ChunkTest):
    kind = "btrfs"


if __name__ == "__main__":
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else SKIPPED if result.skipped else 0)
