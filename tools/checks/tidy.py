#!/usr/bin/env python3
"""Runs clang-tidy on the translation units that hold the given .cpp files, or on all.

Usage: tidy.py [FILE...]

A unit that was clean is not checked again until something that went into that result changes.
Every checkout shares these results. TIDY_JOBS limits the number of cores used.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATABASE = ROOT / "build/compile_commands.json"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "restante/tidy"
KEEP_SECONDS = 14 * 24 * 3600
JOBS = int(os.environ.get("TIDY_JOBS") or len(os.sched_getaffinity(0)))
# Warnings are left to g++, whose flags these are.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-w"]
DIAGNOSTIC = re.compile(r"^(?=(?:\S.*:\d+:\d+: )?(?:error|warning): )", re.MULTILINE)

Entry = dict[str, str]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def relative(text: str) -> str:
    return text.replace(f"{ROOT}/", "").replace(str(ROOT), ".")


def scan_inputs(entries: list[Entry]) -> dict[Path, list[Path]]:
    """Maps each source to all the files that it reads. One that does not preprocess is left out."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump([{**entry, "command": entry["command"] + " -w"} for entry in entries], database)
        database.flush()
        rules = run("clang-scan-deps-19", "-compilation-database", database.name, "-j", str(JOBS)).stdout
    inputs = {}
    for rule in rules.replace("\\\n", " ").splitlines():
        _target, *files = (Path(word.replace("\\ ", " ")) for word in re.findall(r"(?:\\ |\S)+", rule))
        inputs[files[0]] = files
    return inputs


@functools.cache
def fingerprint(file: Path, _modified: int) -> str:
    content = file.read_bytes().replace(bytes(ROOT), b"")  # A unit names its sources by absolute paths.
    return f"{relative(str(file))} {hashlib.sha256(content).hexdigest()}"


def sources_of(entry: Entry) -> list[Path]:
    """CMake writes the units of a unity build as .cxx files that only include sources."""
    file = Path(entry["file"])
    return [Path(it) for it in re.findall(r'#include "(.*)"', file.read_text())] if file.suffix == ".cxx" else [file]


def marker_of(version: str, entry: Entry, inputs: list[Path]) -> Path:
    """The file in the cache whose existence says that exactly this input is clean."""
    folders = (folder for folder in sources_of(entry)[0].parents if folder.is_relative_to(ROOT))
    configs = [config for folder in folders if (config := folder / ".clang-tidy").exists()]
    parts = [version, *TIDY, relative(entry["command"])]
    parts += sorted(fingerprint(file, file.stat().st_mtime_ns) for file in configs + inputs)
    return CACHE / hashlib.sha256("\n".join(parts).encode()).hexdigest()


def check(version: str, entry: Entry, inputs: list[Path]) -> list[str]:
    marker = marker_of(version, entry, inputs)
    if marker.exists():
        marker.touch()
        return []
    done = run(*TIDY, "-p", DATABASE.parent, entry["file"])
    # clang-tidy reports a broken .clang-tidy, but goes on with its defaults and exits with 0.
    if done.returncode or done.stdout or "Error parsing" in done.stderr:
        report = relative(done.stdout or f"{done.stderr}{entry['file']}: clang-tidy failed\n")
        return [diagnostic for diagnostic in DIAGNOSTIC.split(report) if diagnostic]
    if inputs and marker == marker_of(version, entry, inputs):  # Not edited meanwhile.
        marker.touch()
    return []


def prune_cache() -> None:
    for marker in CACHE.iterdir():
        if marker.stat().st_mtime < time.time() - KEEP_SECONDS:
            marker.unlink(missing_ok=True)


def select_entries(names: list[str]) -> list[Entry]:
    if not DATABASE.exists():
        sys.exit(f"{DATABASE} is missing: run tools/build first")
    entries = json.loads(DATABASE.read_text())
    known = {source: entry for entry in entries for source in sources_of(entry)}
    files = [Path(name).resolve() for name in names]
    files = files or [file for file in known if file.suffix == ".cpp" and file.is_relative_to(ROOT)]
    if not files:
        sys.exit(f"{DATABASE} lists no source of this checkout")
    if unknown := [str(file) for file in files if file not in known]:
        sys.exit(f"not in {DATABASE}: {' '.join(unknown)}")
    chosen = {known[file]["file"]: known[file] for file in files}
    # The largest first, so that no core is left with a long one at the end.
    return sorted(chosen.values(), key=lambda entry: -sum(it.stat().st_size for it in sources_of(entry)))


def main() -> int:
    entries = select_entries(sys.argv[1:])
    inputs = scan_inputs(entries)
    version = run(TIDY[0], "--version").stdout.partition("Host CPU")[0]
    CACHE.mkdir(parents=True, exist_ok=True)
    seen: set[str] = set()
    with ThreadPoolExecutor(JOBS) as pool:
        for report in pool.map(lambda e: check(version, e, inputs.get(Path(e["file"]), [])), entries):
            for diagnostic in report:
                headline = diagnostic.partition("\n")[0]
                if headline not in seen:
                    seen.add(headline)
                    print(diagnostic, end="", flush=True)
    prune_cache()
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
