"""System calls that fail, and a disk that fills."""

import errno
import os
import random
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

from real_faults.load import Load
from rig.checks import require, wait_until
from rig.connection import Refused
from rig.imap import Imap, literals_in
from rig.restante import Restante, embedded
from rig.users import USERS
from rig.volume import Volume

IO_ERROR = 74
SYNCS = ["sync/fdatasync", "sync/fsync"]
OTHER_CALLS = ["rw/pread", "rw/write", "rw/pwrite", "rw/writev", "oc/open"]
FILLING_USER = USERS[-1]
RESERVE = 8 << 20


def fail_calls(top: Path, rng: random.Random, rounds: int) -> None:
    """reads, writes and syncs that fail with EIO, through libfiu's preload"""
    pipes = top / "fiu"
    calls = SYNCS + OTHER_CALLS
    exits = dict.fromkeys(calls, 0)
    with Restante(top / "server", embedded(top / "data"), wrapper=["fiu-run", "-x", "-f", str(pipes)]) as server:

        def fiu_ctrl(command: str) -> None:
            subprocess.run(["fiu-ctrl", "-f", pipes, "-c", command, str(server.process.pid)], check=True)

        def has_exited() -> bool:
            return server.process.poll() is not None

        load = Load([server], rng)
        for call in (calls[it % len(calls)] for it in range(rounds)):
            point, deferred = f"name=posix/io/{call},failinfo={errno.EIO}", load.count("deferred")
            with load.running() as stop:
                time.sleep(rng.uniform(0.1, 1.2))
                if call in SYNCS:
                    fiu_ctrl(f"enable {point},onetime")  # A second try would succeed.
                    wait_until(has_exited, lambda: f"the server has outlived a failed {call}")
                else:
                    fiu_ctrl(f"enable_random {point},probability=0.1")
                    wait_until(lambda: has_exited() or load.count("deferred") > deferred + 3,
                               lambda: f"no {call} has failed", pause=0.02)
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


def deliver_until_full(server: Restante, rng: random.Random) -> int:
    """Returns how many messages it has delivered."""
    count = 0
    with closing(server.lmtp()) as client:
        while True:
            lines = (rng.randbytes(400).hex().encode() for _ in range(rng.choice([5, 200, 1000])))
            try:
                client.deliver_pipelined(b"\r\n".join([b"Content-Type: application/pdf\r\n", *lines, b""]), FILLING_USER)
            except Refused as refusal:
                require(str(refusal).startswith("452"), f"a full disk is answered with {refusal}")
                return count
            count += 1


def allocate_all_but(ballast: Path, left: int) -> None:
    status = os.statvfs(ballast.parent)
    with ballast.open("ab") as file, suppress(OSError):
        os.posix_fallocate(file.fileno(), file.tell(), status.f_bavail * status.f_frsize - left)


def check_inbox(client: Imap, count: int) -> None:
    require(client.select("INBOX") == count, "the mail that fills the disk has changed")
    require(len(list(literals_in(client.ask_raw("FETCH 1:* BODY[]")))) == count, "the mail that fills the disk cannot be read")


def expunge(client: Imap, numbers: str) -> None:
    client.run(rf"STORE {numbers} +FLAGS.SILENT (\Deleted)")
    client.run("EXPUNGE")


def fill(top: Path, rng: random.Random, rounds: int) -> None:
    """a disk that mail fills, then another program, and that is freed again"""
    volume = Volume(top / "volume", "ext4", 160, ["-m", "0"])
    with volume, Restante(top / "server", embedded(volume.path / "data")) as server:
        load, ballast = Load([server], rng), volume.path / "ballast"
        for _ in range(rounds):
            with load.running(pause=0.01), closing(server.imap(FILLING_USER)) as client:
                load.wait_for("stored")
                count = deliver_until_full(server, rng)
                check_inbox(client, count)
                expunge(client, "1")
                allocate_all_but(ballast, RESERVE * 3 // 4)
                load.wait_for("deferred")
                load.wait_for("read")
                check_inbox(client, count - 1)
                expunge(client, "1")
                ballast.unlink()
                expunge(client, "1:*")
                load.wait_for("stored")
            require(server.process.poll() is None, "the server has exited")
            load.audit()
    print(f"{rounds} rounds: {load.summary()}")
