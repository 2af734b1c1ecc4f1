"""A file system in an image, whose power can be cut. Mounting it takes root."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from rig.checks import TIMEOUT


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT)


class Volume:
    def __init__(self, path: Path, kind: str, mebibytes: int, mkfs_options: Sequence[str] = ()) -> None:
        self.path, self.image = path, path.with_suffix(".image")
        path.mkdir()
        with self.image.open("wb") as image:
            image.truncate(mebibytes << 20)
        run(f"mkfs.{kind}", "-q", *mkfs_options, self.image)

    def __enter__(self) -> "Volume":
        self.mount()
        return self

    def __exit__(self, *_: object) -> None:
        self.unmount()

    def mount(self) -> None:
        run("mount", "-o", "loop", self.image, self.path)

    def unmount(self) -> None:
        # Not os.path.ismount(), which says no where a file system that is shut down refuses stat().
        if subprocess.run(["findmnt", "--mountpoint", self.path], stdout=subprocess.DEVNULL).returncode == 0:
            run("umount", self.path)

    def remount(self) -> None:
        self.unmount()
        self.mount()

    def cut_power(self) -> None:
        """Nothing more reaches the image, not even the journal."""
        # xfs_io shuts down whichever file system holds the path.
        if not os.path.ismount(self.path) or self.path.stat().st_dev == self.image.stat().st_dev:
            raise RuntimeError(f"{self.path} is not mounted")
        run("xfs_io", "-x", "-c", "shutdown", self.path)
