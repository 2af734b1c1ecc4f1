"""A cluster of three Bluestore OSDs on loopback, with an erasure-coded data pool."""

import subprocess
from pathlib import Path

from rig.restante import TOOLS


class Ceph:
    def __init__(self, top: Path) -> None:
        self.top, self.conf = top, top / "ceph.conf"
        self.setting = f'ceph.conf = "{self.conf}"'

    def __enter__(self) -> "Ceph":
        subprocess.check_output([TOOLS / "ceph-cluster", "start", self.top, "--store", "bluestore"])
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run([TOOLS / "ceph-cluster", "stop", self.top], check=True)

    def run(self, tool: str, *arguments: str) -> str:
        done = subprocess.run([tool, "-c", self.conf, *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{tool} {arguments}: {done.stderr}")
        return done.stdout

    def pid_of(self, osd: int) -> int:
        return int((self.top / f"run/osd.{osd}.pid").read_text().strip("\0\n"))
