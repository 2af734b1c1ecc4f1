"""Chunk stores for the real program. Addresses and LMDB environments come from other programs."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from rig.checks import TIMEOUT
from rig.program import Program
from support.server import ServerUnderTest
from support.store import StoreTest

MOST_BYTES = 4 << 20


def addressed(contents):
    """Each of them under its address."""
    contents = list(contents)
    with tempfile.TemporaryDirectory() as directory:
        names = [str(number) for number in range(len(contents))]
        for name, content in zip(names, contents):
            Path(directory, name).write_bytes(content)
        sums = subprocess.check_output(["b3sum", "--no-names", *names], cwd=directory, text=True)
    return dict(zip(sums.split(), contents))


def random_chunks(count, size=3000):
    return addressed(os.urandom(size) for _ in range(count))


def write_environment(directory, records):
    """The keys are in hex."""
    directory.mkdir(parents=True)
    head = f"VERSION=3\nformat=bytevalue\ntype=btree\nmapsize={1 << 30}\nHEADER=END\n"
    body = "".join(f" {key}\n {value.hex()}\n" for key, value in records.items())
    subprocess.run(["mdb_load", directory], input=f"{head}{body}DATA=END\n".encode(), check=True)


def files_in(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


class Store:
    """One directory, and the `chunks` commands on it."""

    def __init__(self, test, root):
        self.test = test
        self.root = root
        self.environment = root / "chunks.mdb"
        self.quarantine = root / "chunks.quarantine"
        self.program = Program("chunks", "--root", root, timeout=TIMEOUT)

    def configure(self, *lines):
        file = self.test.directory / f"{self.root.name}.toml"
        file.write_text("\n".join(lines))
        self.program = Program("--config", file, "chunks", "--root", self.root, timeout=TIMEOUT)

    def ok(self, *arguments, stdin=b"", status=os.EX_OK):
        found, output, complaint = self.program.run(*arguments, stdin=stdin)
        self.test.assertEqual(found, status, (arguments, output[:1000], complaint))
        return output

    def json(self, *arguments, status=os.EX_OK):
        return json.loads(self.ok(*arguments, "--json", status=status))

    def refuses(self, status, cause, *arguments, stdin=b""):
        """Returns the complaint, which must match `cause`."""
        found, output, complaint = self.program.run(*arguments, stdin=stdin)
        self.test.assertEqual((found, output), (status, b""), complaint)
        self.test.assertRegex(complaint, cause)
        return complaint

    def status(self, *fields):
        status = self.json("status")
        return status[fields[0]] if len(fields) == 1 else tuple(status[field] for field in fields)

    def put(self, chunks):
        for address, content in chunks.items():
            self.test.assertEqual(self.ok("put", "-", stdin=content).decode(), address + "\n")

    def path_of(self, address):
        return self.root / "chunks" / address[-2:] / address

    def rot(self, address):
        """Returns what the file holds now."""
        content = bytearray(self.path_of(address).read_bytes())
        content[-1] ^= 1
        self.path_of(address).write_bytes(content)
        return bytes(content)

    def environments(self):
        return sorted(path.name for path in self.root.glob("chunks.mdb*"))

    def serve(self, *flags):
        return ServerUnderTest(self.test, self.program.command_line("serve", *flags))

    def start_migration(self, *flags):
        command = self.program.command_line("migrate", *flags)
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.test.addCleanup(process.wait)
        self.test.addCleanup(process.kill)
        return process

    def assert_holds(self, chunks):
        """These and no others."""
        self.test.assertEqual(self.json("ls"), sorted(chunks))
        for address, content in chunks.items():
            self.test.assertTrue(self.ok("get", address) == content, address)

    def assert_migrated(self, chunks):
        self.test.assertEqual(self.environments(), [])
        self.assert_holds(chunks)


class ChunkTest(StoreTest):
    def setUp(self):
        super().setUp()
        self.chunks = Store(self, self.data)
