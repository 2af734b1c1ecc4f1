#!/usr/bin/env python3
"""Checks that each source file compiles on its own. The build joins the files of a folder, which hides a missing #include."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


def commands() -> Iterator[list[str]]:
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        if "/Unity/" not in unit["file"]:
            continue
        words = shlex.split(unit["command"])
        files = re.findall(r'#include "(.*\.cpp)"', Path(unit["file"]).read_text())
        # The first file of a unit has had nothing before it.
        yield from (["ccache", *words[:words.index("-o")], "-fsyntax-only", "-c", file] for file in files[1:])


def compiles(command: list[str]) -> bool:
    return subprocess.run(command, cwd=BUILD).returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(compiles, commands()))
    print(f"{results.count(True)} of {len(results)} files compile alone")
    sys.exit(0 if results and all(results) else 1)
