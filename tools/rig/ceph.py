"""A Ceph cluster of tools/ceph-cluster: on loopback, with three OSDs and an erasure-coded data pool."""

import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from rig.checks import TIMEOUT
from rig.program import TOOLS


class Ceph:
    """A cluster that is running."""

    def __init__(self, conf: Path) -> None:
        self.conf = conf
        self.setting = f'ceph.conf = "{conf}"'

    def run(self, tool: str, *arguments: str | Path) -> str:
        done = subprocess.run([tool, "-c", self.conf, *arguments], capture_output=True, text=True, timeout=TIMEOUT)
        if done.returncode != 0:
            raise RuntimeError(f"{tool} {arguments}: {done.stderr}")
        return done.stdout

    def ceph(self, *arguments: str | Path) -> str:
        return self.run("ceph", *arguments)

    def rados(self, pool: str, *arguments: str | Path) -> str:
        return self.run("rados", "-p", pool, *arguments)

    def pid_of(self, osd: int) -> int:
        return int((self.conf.parent / f"run/osd.{osd}.pid").read_text().strip("\0\n"))


@contextmanager
def started_cluster(top: Path, *options: str) -> Iterator[Ceph]:
    subprocess.check_output([TOOLS / "ceph-cluster", "start", top, *options])
    try:
        yield Ceph(top / "ceph.conf")
    finally:
        subprocess.run([TOOLS / "ceph-cluster", "stop", top], check=True)


def bluestore_cluster(top: Path) -> AbstractContextManager[Ceph]:
    return started_cluster(top, "--store", "bluestore")
