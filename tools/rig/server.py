"""The process of `restante serve` or `restante chunks serve`."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from rig.checks import TIMEOUT
from rig.connection import Address

Self = TypeVar("Self", bound="Server")


class Server:
    """It can be started again and again. `environment` adds to ours."""

    def __init__(self, command: Sequence[str | Path], log_file: Path,
                 environment: Mapping[str, str] | None = None) -> None:
        self.command, self.log_file, self.environment = command, log_file, environment or {}
        self.addresses: dict[str, Address] = {}  # By listener, as the ready line names them.

    def __enter__(self: Self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        """Returns once it is ready."""
        environment = {**os.environ, **self.environment} if self.environment else None
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment)
        assert self.process.stdout
        with self.process.stdout as output:
            self.ready_line = output.readline()
        if not re.match(r"ready\b", self.ready_line):
            if self.ready_line:
                self.kill()
            raise RuntimeError(f"the server said {self.ready_line!r} and exited with {self.process.wait()}:\n"
                               f"{self.log()[-4000:]}")
        pairs = (word.split("=") for word in self.ready_line.split()[1:])
        self.addresses = {name: int(value) if value.isdigit() else value for name, value in pairs}

    def stop(self) -> None:
        """With SIGTERM, after which it must exit with 0."""
        self.process.terminate()
        if self.process.wait(TIMEOUT) != 0:
            raise RuntimeError(f"the server exited with {self.process.returncode}:\n{self.log()[-4000:]}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")
