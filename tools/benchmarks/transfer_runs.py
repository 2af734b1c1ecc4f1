"""What the benchmarks of transfers share: their mail, and how a command is measured."""

import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rig.process_usage import anonymous_kib
from rig.users import PASSWORD


@dataclass
class Run:
    seconds: float
    peak_kib: int
    output: bytes


def run(*command: str | Path) -> Run:
    """The kernel's own peak includes mapped files, such as LMDB's, so memory is sampled."""
    os.sync()  # Else a run pays for the writes of the one before.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile(buffering=0) as password:
        password.write(f"{PASSWORD}\n".encode())
        password.seek(0)
        began, peak = time.monotonic(), 0
        process = subprocess.Popen(command, stdin=password, stdout=output)
        while process.poll() is None:
            peak = max(peak, anonymous_kib(process.pid))
            time.sleep(0.005)
        seconds = time.monotonic() - began
        output.seek(0)
        if process.returncode != 0:
            raise SystemExit(f"{command} exited with {process.returncode}: {output.read(2000)!r}")
        return Run(seconds, peak, output.read())


def generate_messages(count: int) -> Iterator[tuple[str, str]]:
    """Each with its name in a Maildir. No two are alike. Half have less than 3.5 KB, and their mean is about 5 KB."""
    rng = random.Random(1)
    words = [rng.randbytes(rng.randrange(1, 6)).hex() for _ in range(20_000)]
    lines = [" ".join(rng.choices(words, k=10)) + "\n" for _ in range(20_000)]
    for number in range(count):
        body = "".join(rng.choices(lines, k=int(rng.lognormvariate(3.85, 0.9))))
        text = f"Message-ID: <{number}@example.org>\nFrom: a@example.org\nSubject: {number}\n\n{body}"
        sizes = f"S={len(text)},W={len(text) + text.count(chr(10))}"
        yield f"{1_600_000_000 + number}.M{number}.bench,{sizes}:2,S", text
