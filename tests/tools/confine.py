#!/usr/bin/python3
"""Runs a command under a unit's SystemCallFilter, where a forbidden call kills it.

Usage: confine.py UNIT COMMAND...
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import seccomp

LISTING = subprocess.run(["systemd-analyze", "syscall-filter"], capture_output=True, text=True, check=True)
GROUPS = dict(re.findall(r"^(@\S+)\n((?:    .*\n)+)", LISTING.stdout, re.MULTILINE))


def calls_of(names: list[str]) -> set[str]:
    calls = {name for name in names if name not in GROUPS}
    for group in set(names) - calls:
        calls |= calls_of(re.findall(r"^    ([@\w-]+)$", GROUPS[group], re.MULTILINE))
    return calls


allowed = calls_of(["@default"])
for denies, names in re.findall(r"^SystemCallFilter=(~?)(.*)", Path(sys.argv[1]).read_text(), re.MULTILINE):
    allowed = allowed - calls_of(names.split()) if denies else allowed | calls_of(names.split())

rules = seccomp.SyscallFilter(seccomp.KILL_PROCESS)
for call in allowed:
    if seccomp.resolve_syscall(seccomp.Arch(), call) >= 0:  # Else it is another architecture's.
        rules.add_rule(seccomp.ALLOW, call)
rules.load()
os.execvp(sys.argv[2], sys.argv[2:])
