"""One server under steady load, which must not grow."""

import os
import random
import statistics
import time
from pathlib import Path

from real_faults.load import Load
from rig.checks import require
from rig.process_usage import anonymous_kib
from rig.restante import Restante, embedded

SMALL_CACHES = ["search.cache_bytes = 2_000_000", "imap.cache_bytes = 200_000"]  # They are full early on.


def require_flat(name: str, samples: list[float]) -> None:
    """The first quarter is for warming up."""
    length = len(samples) // 4
    quarters = [statistics.median(samples[it * length :][:length]) for it in range(4)]
    print(f"{name}, median of each quarter: " + ", ".join(f"{it:.0f}" for it in quarters))
    require(quarters[3] <= 1.1 * quarters[1], f"{name}: a growth of more than a tenth")


def soak(top: Path, rng: random.Random, minutes: int) -> None:
    """mixed load, under which memory and descriptors must stay flat"""
    memory: list[float] = []
    descriptors: list[float] = []
    with Restante(top / "server", embedded(top / "data"), *SMALL_CACHES) as server:
        load = Load([server], rng)
        with load.running(pause=0.04):
            for _ in range(60 * minutes):
                time.sleep(1)
                memory.append(anonymous_kib(server.process.pid) / 1024)
                descriptors.append(len(os.listdir(f"/proc/{server.process.pid}/fd")))
        load.audit()
        server.stop()
    print(f"{minutes} minutes: {load.summary()}")
    require(load.count("deferred") + load.count("cut off") == 0, "a request has failed with no fault")
    require_flat("MiB of memory", memory)
    require_flat("descriptors", descriptors)
