"""The server dies at a random moment, alone or with all that its disk has not synced."""

import os
import random
import time
from pathlib import Path

from real_faults.load import Load
from rig.checks import CheckFailed
from rig.restante import Restante, embedded
from rig.volume import Volume

MKFS_OPTIONS: dict[str, list[str]] = {"ext4": ["-m", "0"], "xfs": []}


def crash(load: Load, rng: random.Random, volume: Volume | None = None) -> None:
    [server] = load.servers
    with load.running() as stop:
        time.sleep(rng.uniform(0.05, 1.6))  # Tidying begins after a second.
        if volume:
            volume.cut_power()
        stop.set()
        server.kill()
    if volume:
        volume.remount()
    try:
        server.start()
    except RuntimeError as failure:
        raise CheckFailed(f"the store does not open: {failure}") from failure
    load.audit()


def kill(top: Path, rng: random.Random, rounds: int) -> None:
    """kill -9 under mixed load"""
    with Restante(top / "server", embedded(top / "data")) as server:
        load = Load([server], rng)
        for _ in range(rounds):
            crash(load, rng)
    print(f"{rounds} kills: {load.summary()}")


def cut_repeatedly(top: Path, rng: random.Random, rounds: int, kind: str, wrapper: list[str]) -> Load:
    top = top / "-".join([kind, *wrapper])
    top.mkdir()
    with Volume(top / "volume", kind, 1024, MKFS_OPTIONS[kind]) as volume:
        with Restante(top, embedded(volume.path / "data"), wrapper=wrapper) as server:
            load = Load([server], rng)
            os.sync()  # So that without syncs it is mail that goes missing, and not the whole store.
            for _ in range(rounds):
                crash(load, rng, volume)
    return load


def cut_power(top: Path, rng: random.Random, rounds: int) -> None:
    """power cuts on ext4 and on XFS, and the same without syncs, which must lose mail"""
    for kind in ["ext4", "xfs"]:
        print(f"{rounds} power cuts on {kind}: {cut_repeatedly(top, rng, rounds, kind, []).summary()}", flush=True)
        try:
            cut_repeatedly(top, rng, rounds, kind, ["eatmydata"])
        except CheckFailed as failure:
            print(f"without syncs it fails, as it must: {str(failure)[:300]}", flush=True)
        else:
            raise CheckFailed(f"on {kind} nothing is lost even without syncs, so these cuts prove nothing")
