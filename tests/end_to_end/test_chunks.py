"""The `chunks` commands on a store of files."""

import os
import unittest

from support.chunks import MOST_BYTES, ChunkTest, addressed, files_in, random_chunks

NOTHING = {"count": 0, "named": []}
ABSENT = "ab" * 32


class Commands(ChunkTest):
    def test_chunks_are_stored_listed_counted_and_removed(self):
        store, chunks = self.chunks, random_chunks(5)
        for address, content in chunks.items():
            (self.directory / address).write_bytes(content)
        self.assertEqual(store.ok("put", *(self.directory / it for it in chunks)).decode().split(), list(chunks))
        store.put(chunks)
        store.assert_holds(chunks)
        self.assertEqual(store.ok("ls").decode().split(), sorted(chunks))
        self.assertEqual(store.status("engine", "chunks", "in_files", "only_in_lmdb", "warnings"), ("files", 5, 5, 0, []))
        self.assertRegex(store.ok("status"), rb"\Aengine: files\nchunks: 5\nfree: \d+ bytes\n\Z")
        self.assertEqual(store.ok("verify"), b"5 chunks checked, 0 damaged, 0 unusable records\n")
        clean = {"checked": 5, "flaws": [], "damaged": NOTHING, "unusable": NOTHING, "refused": NOTHING}
        self.assertEqual(store.json("verify"), clean)

        for _ in range(2):
            self.assertEqual(store.ok("rm", *chunks), b"")
        store.assert_holds({})
        store.refuses(os.EX_NOINPUT, f"there is no chunk {min(chunks)}", "get", min(chunks))

    def test_a_chunk_holds_from_nothing_to_4_mib(self):
        self.chunks.refuses(os.EX_DATAERR, "at most 4 MiB", "put", "-", stdin=bytes(MOST_BYTES + 1))
        self.assertFalse(self.data.exists())
        chunks = addressed([b"", os.urandom(MOST_BYTES)])
        self.chunks.put(chunks)
        self.chunks.assert_holds(chunks)

    def test_a_bad_address_is_named_and_stops_the_whole_removal(self):
        chunks = random_chunks(1)
        self.chunks.put(chunks)
        (address,) = chunks
        for bad in ("", address[:-1], address + "0", "g" * 64, "../" + address[3:]):
            self.chunks.refuses(os.EX_USAGE, "is no address", "get", bad)
            self.chunks.refuses(os.EX_USAGE, "is no address", "rm", address, bad)
        self.assertEqual(self.chunks.ok("get", address.upper()), chunks[address])

    def test_a_mistake_creates_no_store(self):
        commands = [("get", ABSENT), ("rm", ABSENT), ("ls",), ("verify",), ("status",), ("migrate",)]
        self.chunks.refuses(os.EX_NOINPUT, "missing", "put", self.directory / "missing")
        for command in commands:
            self.chunks.refuses(os.EX_NOINPUT, f"there is no chunk store in {self.data}", *command)
        self.data.mkdir()
        (self.data / "notes").write_bytes(b"mine")
        for command in commands:
            self.chunks.refuses(os.EX_NOINPUT, "there is no chunk store", *command)
        self.assertEqual(files_in(self.data), {"notes": b"mine"})

    def test_rm_is_refused_on_a_mail_store(self):
        self.add_user()
        chunks = random_chunks(1)
        self.chunks.put(chunks)
        self.chunks.refuses(os.EX_NOPERM, "is a mail store", "rm", *chunks)
        self.chunks.assert_holds(chunks)


class Damage(ChunkTest):
    def setUp(self):
        super().setUp()
        self.stored = random_chunks(2)
        self.chunks.put(self.stored)

    def assert_refused(self, reasons):
        def identities():
            return [(found.st_ino, found.st_mode, found.st_mtime_ns) for found in map(os.lstat, reasons)]

        before = identities()
        self.chunks.assert_holds(self.stored)
        for command in ("status", "verify"):
            refused = self.chunks.json(command)["refused"]
            self.assertEqual(refused["count"], len(reasons))
            self.assertCountEqual(refused["named"], [f'"{path}" {why}' for path, why in reasons.items()])
        self.assertEqual(identities(), before)

    def test_foreign_names_are_refused_and_left_alone(self):
        ((address, content),) = addressed([b"astray"]).items()
        shard = self.chunks.path_of(address).parent
        reasons = {
            shard.parent / "README": "is no shard",
            shard / f"{address}.bak": "is not named by 64 lowercase hex digits",
            shard / address.upper(): "is not named by 64 lowercase hex digits",
            shard.parent / f"{int(shard.name, 16) ^ 1:02x}" / address: "is in the wrong shard",
        }
        for path in reasons:
            path.write_bytes(content)
        self.chunks.refuses(os.EX_NOINPUT, "there is no chunk", "get", address)
        self.chunks.ok("rm", address)
        self.assert_refused(reasons)

    def test_only_a_regular_file_is_a_chunk(self):
        others = random_chunks(3)
        link, fifo, directory = paths = list(map(self.chunks.path_of, others))
        target = self.directory / "target"
        target.write_bytes(others[link.name])
        link.symlink_to(target)
        os.mkfifo(fifo)
        directory.mkdir()
        (directory / "notes").write_bytes(b"mine")
        self.assert_refused(dict.fromkeys(paths, "is not a regular file"))

        # Once the chunk itself is wanted, they make way for it, but are kept.
        for address in others:
            self.chunks.refuses(os.EX_DATAERR, address, "get", address)
        self.chunks.put(others)
        self.chunks.assert_holds(self.stored | others)
        link, fifo, directory = (self.chunks.quarantine / f"not-a-file-{address}" for address in others)
        self.assertEqual((link.readlink(), fifo.is_fifo(), files_in(directory)), (target, True, {"notes": b"mine"}))

    def test_an_interrupted_write_is_swept(self):
        (self.data / "chunks.tmp" / "1").write_bytes(b"half a chu")
        self.chunks.assert_holds(self.stored)
        self.assertEqual(files_in(self.data / "chunks.tmp"), {})

    def test_rot_is_never_served_but_set_aside_until_a_put_repairs_it(self):
        store, (read, verified) = self.chunks, self.stored
        rotten = {address: store.rot(address) for address in self.stored}
        for _ in range(2):
            store.refuses(os.EX_DATAERR, read, "get", read)
        report = store.json("verify", status=os.EX_DATAERR)
        self.assertEqual([(flaw["address"], flaw["repaired"]) for flaw in report["flaws"]], [(verified, False)])
        self.assertEqual(report["damaged"], {"count": 2, "named": sorted(rotten)})
        self.assertEqual(files_in(store.quarantine), rotten)
        self.assertIn(f"damaged: {read}\n", store.ok("status").decode())

        store.put(self.stored)
        store.assert_holds(self.stored)
        self.assertEqual((store.json("verify")["damaged"], files_in(store.quarantine)), (NOTHING, {}))

    def test_a_duplicate_put_repairs_rot_that_nobody_has_seen(self):
        self.chunks.rot(min(self.stored))
        self.chunks.path_of(max(self.stored)).write_bytes(b"")
        self.chunks.put(self.stored)
        self.chunks.assert_holds(self.stored)


if __name__ == "__main__":
    unittest.main()
