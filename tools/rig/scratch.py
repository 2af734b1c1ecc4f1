"""Where the stores of a run live."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scratch", default="/var/tmp", metavar="DIR",
                        help="on a real disk; under root, the user nobody must be able to reach it")


@contextmanager
def directory(options: argparse.Namespace) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        Path(name).chmod(0o711)
        yield Path(name).resolve()
