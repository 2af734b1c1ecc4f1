#!/usr/bin/env python3
"""Checks that every #include respects the layers. Usage: layering.py [ROOT]"""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the ground up: a part may include itself and those before it, but no front end includes another.
FRONT_ENDS = ["imap", "pop3", "managesieve", "lmtp", "mta", "admin"]
CORE_PARTS = [
    *"codec metrics wire mime sieve chunks embedded coord placement index mail search repair transfer undo jobs".split(),
    *("auth", "access", "delivery", *FRONT_ENDS, "migrate", "server"),
]


def parts_for(part: str) -> list[str]:
    below = CORE_PARTS[: CORE_PARTS.index(part)]
    return [part, *(it for it in below if part not in FRONT_ENDS or it not in FRONT_ENDS)]


# What the files under each folder may include, as path prefixes. The first match counts.
MAY_INCLUDE = {
    "io/": ("io/",),
    "faults/": ("faults/",),
    **{
        f"core/{part}/": ("io/", "faults/faults.h", *(f"core/{p}/" for p in parts_for(part)))
        for part in CORE_PARTS
    },
    "sim/": ("io/", "faults/", "sim/"),
    "real/": ("io/", "real/"),
    "scenarios/": ("io/", "faults/", "core/", "sim/", "scenarios/"),
    "tools/restante/": ("io/", "faults/faults.h", "core/", "real/", "tools/restante/"),
    "tools/": ("io/", "faults/", "core/", "sim/", "real/", "scenarios/", "tools/"),
    "examples/": ("io/", "faults/", "sim/", "real/", "examples/"),  # What is installed.
    "tests/": ("",),
}
TOP_FOLDERS = sorted({folder.split("/")[0] for folder in MAY_INCLUDE})

# Headers that would make a simulated run depend on more than its seed.
IMPURE_HEADER = re.compile(
    r"""(.*/)?unordered.* | thread | future | mutex | shared_mutex | condition_variable | semaphore
    | random | filesystem | fstream | iostream | cstdio | ctime | csignal
    | (sys|linux|asm|net|netinet|arpa|rados)/.*
    | (unistd|fcntl|dirent|poll|pthread|sched|signal|spawn|stdio|time|netdb|dlfcn|syslog|pwd|grp|lmdb|fiu)\.h""",
    re.VERBOSE,
)
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def objection(root: Path, source: str, folder: str, header: str, quoted: bool) -> str | None:
    sibling = posixpath.join(posixpath.dirname(source), header)
    header = posixpath.normpath(sibling if quoted and (root / sibling).is_file() else header)
    if "/" not in header or header.split("/")[0] not in TOP_FOLDERS:
        impure = folder.startswith("core/") and IMPURE_HEADER.fullmatch(header)
        return f"core must not include <{header}>" if impure else None
    if header == "io/fiber.h" and folder != "io/":
        return "io/fiber.h is private to io/"
    return None if header.startswith(MAY_INCLUDE[folder]) else f"{folder} must not include {header}"


def violations(root: Path) -> Iterator[str]:
    for path in sorted(root.glob("core/*")):
        if path.is_dir() and path.name not in CORE_PARTS:
            yield f"core/{path.name}: not in the list of core's parts"
    for path in sorted(p for top in TOP_FOLDERS for p in (root / top).rglob("*")):
        if path.suffix not in (".h", ".cpp"):
            continue
        source = path.relative_to(root).as_posix()
        folder = next((f for f in MAY_INCLUDE if source.startswith(f)), None)
        if folder is None:
            yield f"{source}: belongs to no layer"
            continue
        for number, line in enumerate(path.read_text(errors="replace").split("\n"), 1):
            include = INCLUDE.match(line)
            if include and (why := objection(root, source, folder, include[2], include[1] == '"')):
                yield f"{source}:{number}: {why}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2]
    found = list(violations(root))
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
