"""Two servers on Bluestore, which must survive the faults of the cluster."""

import json
import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from real_faults.load import Load
from rig.ceph import Ceph, bluestore_cluster
from rig.checks import require, wait_until
from rig.restante import Restante

RATIOS = {"nearfull": 0.85, "backfillfull": 0.9, "full": 0.95}


def count_up_osds(cluster: Ceph) -> int:
    return int(json.loads(cluster.ceph("osd", "stat", "-f", "json"))["num_up_osds"])


@contextmanager
def killed(cluster: Ceph, osds: list[int]) -> Iterator[None]:
    for osd in osds:
        os.kill(cluster.pid_of(osd), signal.SIGKILL)
    time.sleep(5)
    yield
    for osd in osds:
        subprocess.run(["ceph-osd", "-c", cluster.conf, "-i", str(osd)], check=True, capture_output=True)
    wait_until(lambda: count_up_osds(cluster) == 3, lambda: "an OSD is down")


@contextmanager
def paused(cluster: Ceph, osd: int) -> Iterator[None]:
    os.kill(cluster.pid_of(osd), signal.SIGSTOP)
    yield
    os.kill(cluster.pid_of(osd), signal.SIGCONT)


@contextmanager
def full(cluster: Ceph) -> Iterator[None]:
    for name, ratio in RATIOS.items():
        cluster.ceph("osd", f"set-{name}-ratio", str(ratio / 10_000))
    yield
    for name, ratio in reversed(RATIOS.items()):
        cluster.ceph("osd", f"set-{name}-ratio", str(ratio))


@contextmanager
def blocklisted(cluster: Ceph, servers: list[Restante]) -> Iterator[None]:
    """The entries stay. A server gets round them with a new connection."""
    reconnections = [it.log().count("ceph_reconnected") for it in servers]
    for session in json.loads(cluster.ceph("tell", "mon.a", "sessions")):
        if session["con_type"] == "client":
            cluster.ceph("osd", "blocklist", "add", "{addr}/{nonce}".format(**session["socket_addr"]))
    yield
    wait_until(lambda: all(it.log().count("ceph_reconnected") > had for it, had in zip(servers, reconnections)),
               lambda: "a server has not connected anew")


def inject(top: Path, rng: random.Random, rounds: int) -> None:
    """Bluestore OSDs that are killed, paused or full, and servers that are blocklisted"""
    with bluestore_cluster(top / "ceph") as cluster:
        settings = [cluster.setting, "ceph.operation_timeout_seconds = 4"]
        with Restante(top / "a", *settings) as first, Restante(top / "b", *settings) as second:
            load = Load([first, second], rng)
            for _ in range(rounds):
                # Each with what all clients must have seen while it lasts.
                for name, fault, seen in [("one OSD killed", killed(cluster, rng.sample(range(3), 1)), "stored"),
                                          ("an OSD paused", paused(cluster, rng.randrange(3)), "deferred"),
                                          ("two OSDs killed", killed(cluster, rng.sample(range(3), 2)), "deferred"),
                                          ("all OSDs full", full(cluster), "deferred"),
                                          ("both blocklisted", blocklisted(cluster, [first, second]), "stored")]:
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
