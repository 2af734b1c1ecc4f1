"""The real ports' tests and the whole server under ThreadSanitizer."""

import os
import random
import subprocess
import time
from pathlib import Path

from real_faults.load import Load
from rig.ceph import bluestore_cluster
from rig.checks import require
from rig.program import PROGRAM
from rig.restante import Restante, embedded

TESTS = ["real_test", "ports_contract_test", "object_store_contract_test"]


def serve(top: Path, store: str, rng: random.Random, seconds: int) -> None:
    with Restante(top, store, "threads = 3") as server:
        load = Load([server], rng)
        with load.running():
            for _ in range(seconds):
                time.sleep(1)
                server.metric("deliveries_total")
        load.audit()
        server.stop()
    print(f"{top.name}: {load.summary()}", flush=True)


def look_for_races(top: Path, rng: random.Random, seconds: int) -> None:
    """ThreadSanitizer on the tests of the real ports, and on a server of three loops under load on each store"""
    os.environ["TSAN_OPTIONS"] = "halt_on_error=1"
    serve(top / "embedded", embedded(top / "data"), rng, seconds)
    # Ceph's libraries are not instrumented, so the sanitizer sees their memcpy and free, and not their atomics.
    os.environ["TSAN_OPTIONS"] += " ignore_interceptors_accesses=1"
    with bluestore_cluster(top / "cluster") as ceph:
        serve(top / "ceph", ceph.setting, rng, seconds)
        for test in TESTS:
            done = subprocess.run([Path(PROGRAM).parents[1] / "tests" / test, "--gtest_brief=1"], check=False,
                                  env=os.environ | {"RESTANTE_CEPH_CONF": str(ceph.conf)})
            require(done.returncode == 0, f"{test} has exited with {done.returncode}")
