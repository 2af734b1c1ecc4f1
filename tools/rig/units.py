"""Reads systemd's files, so that a test can run a unit's commands where systemd does not run."""

import re
import shlex


def values_of(unit: str, key: str) -> list[str]:
    return re.findall(rf"^{key}=(.*)", unit, re.MULTILINE)


def environment_in(file: str) -> dict[str, str]:
    """Of an EnvironmentFile without quotes."""
    return dict(re.findall(r"^(\w+)=(.*)", file, re.MULTILINE))


def commands_of(unit: str, environment: dict[str, str]) -> list[list[str]]:
    """As in systemd, ${NAME} stays within its word."""

    def value(found: re.Match[str]) -> str:
        return environment[found[1]]

    return [
        [re.sub(r"\$\{(\w+)\}", value, word) for word in shlex.split(line)]
        for line in values_of(unit, "ExecStart")
    ]
