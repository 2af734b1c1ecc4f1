"""Reads a program's commands from what CLI11 prints for --help."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# A list under a heading such as "Options:", and one of its entries, whose text may go on in further lines.
LIST = re.compile(r"^(\w[\w ]*):\n((?:  .*\n)+)", re.MULTILINE)
ENTRY = re.compile(r"^  (\S+(?: \S+)*)(.*(?:\n   .*)*)", re.MULTILINE)


@dataclass
class Entry:
    term: str  # Such as "--ceph CONF Excludes: --data".
    text: str


@dataclass
class Command:
    words: list[str]  # Those after the program's name.
    summary: str
    operands: str  # Such as "name query...".
    positionals: list[Entry]
    options: list[Entry]
    subcommands: list[str]
    footer: str


def parse(words: list[str], text: str) -> Command:
    usage = re.search(r"^Usage: .*\[OPTIONS\](.*)\n", text, re.MULTILINE)
    if not usage:
        raise ValueError(f"the help of {words} has no usage line")
    rest = text[usage.end() :]
    lists = {
        heading: [Entry(term, " ".join(about.split())) for term, about in ENTRY.findall(body)]
        for heading, body in LIST.findall(rest)
    }
    positionals = lists.pop("Positionals", [])
    subcommands = [entry.term.split(",")[0] for entry in lists.pop("Subcommands", [])]
    options = [entry for entries in lists.values() for entry in entries]
    summary, footer = text[: usage.start()].strip(), LIST.sub("", rest).strip()
    return Command(words, summary, usage[1].strip(), positionals, options, subcommands, footer)


def commands_of(program: Path, *words: str) -> Iterator[Command]:
    """The program itself, and then each command before its subcommands."""
    command = parse(list(words), subprocess.check_output([program, *words, "--help"], encoding="utf-8"))
    yield command
    for name in command.subcommands:
        yield from commands_of(program, *words, name)
