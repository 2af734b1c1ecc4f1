"""Plays many rounds on each store, a few at a time, and sums them up."""

import argparse
import itertools
import queue
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from real_faults.damage.harms import CephHarms, EmbeddedHarms, Harm, Harms
from real_faults.damage.round import Round
from rig.ceph import started_cluster
from rig.checks import CheckFailed
from rig.connection import Refused
from rig.harms import CephStore, EmbeddedStore
from rig.restante import embedded

# Gives a round an empty store: the setting that names it, and the means to harm it.
NewStore = Callable[[Path, random.Random], AbstractContextManager[tuple[str, Harms]]]
VIOLATION = "VIOLATION"


class Result(NamedTuple):
    harms: list[Harm]
    outcome: str
    traffic: Counter[str]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--harms", type=int, default=500, metavar="N",
                        help="single harms, shared among the stores; rounds with several come on top; default: 500")
    parser.add_argument("--store", choices=list(STORES), help="default: both")
    parser.add_argument("--parallel", type=int, default=2, metavar="N", help="rounds at a time; default: 2")


@contextmanager
def embedded_stores(_top: Path, _count: int) -> Iterator[NewStore]:
    @contextmanager
    def new_store(directory: Path, rng: random.Random) -> Iterator[tuple[str, Harms]]:
        yield embedded(directory / "data"), EmbeddedHarms(EmbeddedStore(directory / "data"), rng)

    yield new_store


@contextmanager
def ceph_stores(top: Path, count: int) -> Iterator[NewStore]:
    """The rounds take turns with `count` pairs of pools."""
    free: queue.SimpleQueue[str] = queue.SimpleQueue()

    @contextmanager
    def new_store(_directory: Path, rng: random.Random) -> Iterator[tuple[str, Harms]]:
        prefix = free.get()
        try:
            with closing(CephStore(cluster.conf, prefix)) as store:
                store.empty_pool("index")
                store.empty_pool("data")
                pools = [f'ceph.{it}_pool = "{prefix}-{it}"' for it in ["index", "data"]]
                yield "\n".join([cluster.setting, *pools]), CephHarms(store, rng)
        finally:
            free.put(prefix)

    # A harm goes through librados and reaches every replica, so more OSDs would only cost time.
    with started_cluster(top / "ceph", "--osds", "1") as cluster:
        for number in range(count):
            for pool in ["index", "data"]:
                cluster.ceph("osd", "pool", "create", f"round{number}-{pool}", "2", "2", "replicated")
            free.put(f"round{number}")
        yield new_store


STORES = {"embedded": embedded_stores, "ceph": ceph_stores}


def count_harms(seed: int) -> int:
    rng = random.Random(f"count {seed}")
    return rng.randint(2, 6) if rng.random() < 0.15 else 1


def seeds_from(first: int, single_harms: int) -> Iterator[int]:
    for seed in itertools.count(first):
        if single_harms == 0:
            return
        single_harms -= count_harms(seed) == 1
        yield seed


def play(top: Path, store: str, new_store: NewStore, seed: int) -> Result:
    """The files of a round with a violation are moved out of `top`, to be kept."""
    directory = top / f"{store}-{seed}"
    with new_store(directory, random.Random(f"harms {seed}")) as (setting, harms):
        played = Round(directory, setting, harms, random.Random(seed))
        try:
            outcome = played.run(count_harms(seed))
        except (CheckFailed, Refused, RuntimeError, OSError, subprocess.TimeoutExpired) as failure:
            kept = directory.rename(tempfile.mkdtemp(prefix=f"damage-{directory.name}-", dir=top.parent))
            lines = [f"{VIOLATION} with --store {store} --seed {seed} --harms 1: {str(failure) or repr(failure)}",
                     *(f"harm: {it}" for it in played.done), f"kept in {kept}"]
            print("\n    ".join(lines), flush=True)
            return Result(played.done, VIOLATION, played.traffic.counts)
    shutil.rmtree(directory)
    done = "; ".join(f"{it.action.value}: {it.kind}" for it in played.done)
    print(f"{store} {seed}: {done} -> {outcome}", flush=True)
    return Result(played.done, outcome, played.traffic.counts)


def summarize(store: str, results: list[Result], seconds: float) -> str:
    def listed(counts: Counter[str]) -> str:
        return "; ".join(f"{count} {name}" for name, count in counts.most_common())

    single = [it.harms[0] for it in results if len(it.harms) == 1]
    several = [len(it.harms) for it in results if len(it.harms) > 1]
    return (f"{store}: {len(single)} single harms to {len({it.kind for it in single})} kinds of record, "
            f"and {sum(several)} more in {len(several)} rounds with several, in {seconds:.0f} s\n"
            f"    single harms: {listed(Counter(it.action.value for it in single))}\n"
            f"    rounds: {listed(Counter(it.outcome for it in results))}\n"
            f"    traffic under harm: {listed(sum((it.traffic for it in results), Counter()))}")


def run(top: Path, options: argparse.Namespace) -> None:
    """flipped bits and lost keys, objects, chunk files and pools, on LMDB and on Ceph, and their repair"""
    stores = [options.store] if options.store else list(STORES)
    summaries, violations = [], 0
    for store in stores:
        began = time.monotonic()
        with STORES[store](top, options.parallel) as new_store, ThreadPoolExecutor(options.parallel) as threads:
            seeds = seeds_from(options.seed, -(-options.harms // len(stores)))
            results = list(threads.map(partial(play, top, store, new_store), seeds))
        summaries.append(summarize(store, results, time.monotonic() - began))
        violations += sum(it.outcome == VIOLATION for it in results)
    print(*summaries, sep="\n")
    if violations:
        raise CheckFailed(f"{violations} rounds have a violation")
