"""System calls that fail, and a disk that fills."""

import errno
import os
import random
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

from real_faults.ledger import require
from real_faults.load import Load, wait_until
from real_faults.volume import Volume
from rig.clients import Imap, Lmtp, Refused, literals_in
from rig.restante import USERS, Restante, embedded

IO_ERROR = 74
SYNCS = ["sync/fdatasync", "sync/fsync"]
OTHER_CALLS = ["rw/pread", "rw/write", "rw/pwrite", "rw/writev", "oc/open"]
HOARDER = USERS[-1]
RESERVE = 8 << 20


def fail_calls(top: Path, draw: random.Random, rounds: int) -> None:
    """reads, writes and syncs that fail with EIO, through libfiu's preload"""
    pipes = top / "fiu"
    calls = SYNCS + OTHER_CALLS
    exits = dict.fromkeys(calls, 0)
    with Restante(top / "server", embedded(top / "data"), wrapper=["fiu-run", "-x", "-f", str(pipes)]) as server:

        def order(command: str) -> None:
            subprocess.run(["fiu-ctrl", "-f", pipes, "-c", command, str(server.process.pid)], check=True)

        def has_exited() -> bool:
            return server.process.poll() is not None

        load = Load([server], draw)
        for call in (calls[it % len(calls)] for it in range(rounds)):
            point, deferred = f"name=posix/io/{call},failinfo={errno.EIO}", load.count("deferred")
            with load.running() as stop:
                time.sleep(draw.uniform(0.1, 1.2))
                if call in SYNCS:
                    order(f"enable {point},onetime")  # A second try would succeed.
                    wait_until(has_exited, f"the server has outlived a failed {call}")
                else:
                    order(f"enable_random {point},probability=0.1")
                    wait_until(lambda: has_exited() or load.count("deferred") > deferred + 3, f"no {call} has failed")
                    with suppress(subprocess.TimeoutExpired):
                        server.process.wait(1)
                stop.set()
                status = server.process.poll()
                server.kill()
            require(status in [None, IO_ERROR], f"after a failed {call} the server has exited with {status}")
            exits[call] += status is not None
            server.start()
            load.audit()
    print(f"{rounds} rounds: {load.summary()}\nexits with {IO_ERROR}: {exits}")


def hoard(server: Restante, draw: random.Random) -> int:
    """Delivers until the disk is full, and returns how many."""
    count = 0
    with closing(Lmtp(server.lmtp)) as client:
        while True:
            lines = (draw.randbytes(400).hex().encode() for _ in range(draw.choice([5, 200, 1000])))
            try:
                client.deliver(HOARDER, b"Content-Type: application/pdf\r\n\r\n" + b"\r\n".join([*lines, b""]))
            except Refused as refusal:
                require(str(refusal).startswith("452"), f"a full disk is answered with {refusal}")
                return count
            count += 1


def take_all_but(ballast: Path, left: int) -> None:
    status = os.statvfs(ballast.parent)
    with ballast.open("ab") as file, suppress(OSError):
        os.posix_fallocate(file.fileno(), file.tell(), status.f_bavail * status.f_frsize - left)


def read_hoard(client: Imap, count: int) -> None:
    require(client.select("INBOX") == count, "the hoard has changed")
    require(len(list(literals_in(client.ask("FETCH 1:* BODY[]")))) == count, "the hoard cannot be read")


def expunge(client: Imap, numbers: str) -> None:
    client.run(rf"STORE {numbers} +FLAGS.SILENT (\Deleted)")
    client.run("EXPUNGE")


def fill(top: Path, draw: random.Random, rounds: int) -> None:
    """a disk that mail fills, then another program, and that is freed again"""
    with Volume(top / "volume", "ext4", 160) as volume, Restante(top / "server", embedded(volume.path / "data")) as server:
        load, ballast = Load([server], draw), volume.path / "ballast"
        for _ in range(rounds):
            with load.running(pause=0.01), closing(Imap(server.imap, HOARDER)) as client:
                load.wait_for("stored")
                count = hoard(server, draw)
                read_hoard(client, count)
                expunge(client, "1")
                take_all_but(ballast, RESERVE * 3 // 4)
                load.wait_for("deferred")
                load.wait_for("read")
                read_hoard(client, count - 1)
                expunge(client, "1")
                ballast.unlink()
                expunge(client, "1:*")
                load.wait_for("stored")
            require(server.process.poll() is None, "the server has exited")
            load.audit()
    print(f"{rounds} rounds: {load.summary()}")
