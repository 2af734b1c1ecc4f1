"""Two servers on Bluestore, which must ride out what befalls the cluster."""

import json
import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from real_faults.ledger import require
from real_faults.load import Load, wait_until
from rig.ceph import Ceph
from rig.restante import Restante

RATIOS = {"nearfull": 0.85, "backfillfull": 0.9, "full": 0.95}


@contextmanager
def killed(ceph: Ceph, osds: list[int]) -> Iterator[None]:
    for osd in osds:
        os.kill(ceph.pid_of(osd), signal.SIGKILL)
    time.sleep(5)
    yield
    for osd in osds:
        subprocess.run(["ceph-osd", "-c", ceph.conf, "-i", str(osd)], check=True, capture_output=True)
    wait_until(lambda: json.loads(ceph.run("ceph", "osd", "stat", "-f", "json"))["num_up_osds"] == 3, "an OSD is down")


@contextmanager
def paused(ceph: Ceph, osd: int) -> Iterator[None]:
    os.kill(ceph.pid_of(osd), signal.SIGSTOP)
    yield
    os.kill(ceph.pid_of(osd), signal.SIGCONT)


@contextmanager
def full(ceph: Ceph) -> Iterator[None]:
    for name, ratio in RATIOS.items():
        ceph.run("ceph", "osd", f"set-{name}-ratio", str(ratio / 10_000))
    yield
    for name, ratio in reversed(RATIOS.items()):
        ceph.run("ceph", "osd", f"set-{name}-ratio", str(ratio))


@contextmanager
def blocklisted(ceph: Ceph, servers: list[Restante]) -> Iterator[None]:
    """The entries stay. A server gets round them with a new connection."""
    reconnections = [it.log().count("ceph_reconnected") for it in servers]
    for session in json.loads(ceph.run("ceph", "tell", "mon.a", "sessions")):
        if session["con_type"] == "client":
            ceph.run("ceph", "osd", "blocklist", "add", "{addr}/{nonce}".format(**session["socket_addr"]))
    yield
    wait_until(lambda: all(it.log().count("ceph_reconnected") > had for it, had in zip(servers, reconnections)),
               "a server has not connected anew")


def disturb(top: Path, draw: random.Random, rounds: int) -> None:
    """Bluestore OSDs that are killed, paused or full, and servers that are blocklisted"""
    with Ceph(top / "ceph") as ceph:
        settings = [ceph.setting, "ceph.operation_timeout_seconds = 4"]
        with Restante(top / "a", *settings) as first, Restante(top / "b", *settings) as second:
            load = Load([first, second], draw)
            for _ in range(rounds):
                # Each with what all clients must have seen while it lasts.
                for name, fault, seen in [("one OSD killed", killed(ceph, draw.sample(range(3), 1)), "stored"),
                                          ("an OSD paused", paused(ceph, draw.randrange(3)), "deferred"),
                                          ("two OSDs killed", killed(ceph, draw.sample(range(3), 2)), "deferred"),
                                          ("all OSDs full", full(ceph), "deferred"),
                                          ("both blocklisted", blocklisted(ceph, [first, second]), "stored")]:
                    deferred = load.count("deferred")
                    with load.running(pause=0.01):
                        load.wait_for("stored")
                        with fault:
                            load.wait_for(seen)
                        seconds = load.wait_for("stored")
                    require(first.process.poll() is None and second.process.poll() is None, "a server has exited")
                    load.audit()
                    print(f"{name}: {load.count('deferred') - deferred} temporary failures; "
                          f"all clients stored mail again {seconds:.0f} s after its end", flush=True)
    print(load.summary())
