"""A file system in an image, whose power can be cut."""

import subprocess
from pathlib import Path

OPTIONS: dict[str, list[str]] = {"ext4": ["-m", "0"], "xfs": []}


class Volume:
    def __init__(self, path: Path, kind: str, mebibytes: int) -> None:
        self.path, self.image = path, path.with_suffix(".image")
        path.mkdir()
        with self.image.open("wb") as image:
            image.truncate(mebibytes << 20)
        subprocess.run([f"mkfs.{kind}", "-q", *OPTIONS[kind], self.image], check=True)

    def __enter__(self) -> "Volume":
        subprocess.run(["mount", "-o", "loop", self.image, self.path], check=True)
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run(["umount", self.path], check=True)

    def cut_power(self) -> None:
        """Nothing more reaches the image, not even the journal."""
        subprocess.run(["xfs_io", "-x", "-c", "shutdown", self.path], check=True)

    def mount_again(self) -> None:
        self.__exit__()
        self.__enter__()
