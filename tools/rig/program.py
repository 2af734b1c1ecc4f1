"""Runs the commands of the real program, which the environment variable RESTANTE names."""

import os
import subprocess
from pathlib import Path

from rig.users import PASSWORD

TOOLS = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("RESTANTE") or str(TOOLS.parent / "build/bin/restante")


class Program:
    """`options` come before each command, and name the store."""

    def __init__(self, *options: str | Path, path: str = PROGRAM, timeout: float | None = None) -> None:
        self.options, self.path, self.timeout = options, path, timeout

    def command_line(self, *arguments: str | Path) -> list[str | Path]:
        return [self.path, *self.options, *arguments]

    def run(self, *arguments: str | Path, stdin: bytes = b"") -> tuple[int, bytes, str]:
        """Returns the exit status, the output and the error output."""
        done = subprocess.run(self.command_line(*arguments), input=stdin, capture_output=True, timeout=self.timeout)
        return done.returncode, done.stdout, done.stderr.decode()

    def ok(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        """The output of a command that must succeed."""
        status, output, errors = self.run(*arguments, stdin=stdin)
        if status != 0:
            raise RuntimeError(f"{arguments} exited with {status}:\n{output.decode()}{errors}")
        return output.decode()

    def add_user(self, name: str) -> None:
        self.ok("user", "add", name, stdin=f"{PASSWORD}\n".encode())
