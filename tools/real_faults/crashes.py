"""The server dies at a moment of chance, alone or with all that its disk has not synced."""

import os
import random
import time
from pathlib import Path

from real_faults.ledger import Broken
from real_faults.load import Load
from real_faults.volume import Volume
from rig.restante import Restante, embedded


def crash(load: Load, draw: random.Random, volume: Volume | None = None) -> None:
    [server] = load.servers
    with load.running() as stop:
        time.sleep(draw.uniform(0.05, 1.6))  # Tidying begins after a second.
        if volume:
            volume.cut_power()
        stop.set()
        server.kill()
    if volume:
        volume.mount_again()
    try:
        server.start()
    except RuntimeError as failure:
        raise Broken(f"the store does not open: {failure}") from failure
    load.audit()


def kill(top: Path, draw: random.Random, rounds: int) -> None:
    """kill -9 under mixed load"""
    with Restante(top / "server", embedded(top / "data")) as server:
        load = Load([server], draw)
        for _ in range(rounds):
            crash(load, draw)
    print(f"{rounds} kills: {load.summary()}")


def cut_repeatedly(top: Path, draw: random.Random, rounds: int, kind: str, wrapper: list[str]) -> Load:
    top = top / "-".join([kind, *wrapper])
    top.mkdir()
    with Volume(top / "volume", kind, 1024) as volume:
        with Restante(top, embedded(volume.path / "data"), wrapper=wrapper) as server:
            load = Load([server], draw)
            os.sync()  # So that without syncs it is mail that goes missing, and not the whole store.
            for _ in range(rounds):
                crash(load, draw, volume)
    return load


def cut_power(top: Path, draw: random.Random, rounds: int) -> None:
    """power cuts on ext4 and on XFS, and the same without syncs, which must lose mail"""
    for kind in ["ext4", "xfs"]:
        print(f"{rounds} power cuts on {kind}: {cut_repeatedly(top, draw, rounds, kind, []).summary()}", flush=True)
        try:
            cut_repeatedly(top, draw, rounds, kind, ["eatmydata"])
        except Broken as broken:
            print(f"without syncs it fails, as it must: {str(broken)[:300]}", flush=True)
        else:
            raise Broken(f"on {kind} nothing is lost even without syncs, so these cuts prove nothing")
