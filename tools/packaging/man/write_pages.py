#!/usr/bin/env python3
"""Writes the man pages. Their commands come from --help, and their keys and exit codes from docs/."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import roff
from help_text import Command, Entry, commands_of

HERE = Path(__file__).resolve().parent
DOCS = HERE.parents[2] / "docs"
KEY_TABLE = re.compile(r"^\| Key under ([^|]+) \| Default \|.*\n(\|.*\n)+", re.MULTILINE)


def value_of(kind: str) -> str:
    """CLI11's name for a type, such as "UINT:POSITIVE", as a reader would put it."""
    if choices := re.search(r"\{(.*)\}", kind):
        return choices[1].replace(",", "|")
    if ":SIZE" in kind:
        return "SIZE"
    return re.sub(r"^(U?INT|FLOAT)$", "N", re.split("[: ]", kind)[0])


def option(entry: Entry) -> str:
    head, *relations = re.split(r" (?=Needs:|Excludes:)", entry.term)
    names, _, kind = head.partition(" ")
    term = rf"\fB{roff.escape(names.replace(',', ', '))}\fR"
    if kind:
        term += rf" \fI{roff.escape(value_of(kind))}\fR"
    notes = [entry.text, "Required" if "REQUIRED" in kind else ""]
    for relation in relations:
        verb, _, others = relation.partition(": ")
        notes.append(f"{verb} {', '.join(sorted(others.split()))}")
    return roff.item(term, roff.escape(" ".join(f"{note}." for note in notes if note)))


def arguments(command: Command) -> Iterator[str]:
    for entry in command.positionals:
        if entry.text:
            yield roff.item(rf"\fI{roff.escape(entry.term.split()[0].upper())}\fR", roff.escape(entry.text))
    yield from (option(entry) for entry in command.options if not command.words or "--help" not in entry.term)
    if command.footer:
        yield ".PP\n" + roff.escape(command.footer)


def reference(program: Path) -> str:
    top, *commands = commands_of(program)
    parts = [".SH OPTIONS", *arguments(top), ".SH COMMANDS"]
    for command in commands:
        title = " ".join([*command.words, command.operands.upper()]).strip()
        parts += [f".SS {roff.escape(title)}", roff.escape(f"{command.summary}."), *arguments(command)]
    return "\n".join(parts)


def between(page: str, heading: str, next_heading: str) -> str:
    """What stands between two headings of a page of the manual."""
    text = (DOCS / page).read_text("utf-8")
    found = re.search(rf"^#+ {heading}\n(.*?)^#+ {next_heading}$", text, re.MULTILINE | re.DOTALL)
    if not found:
        raise ValueError(f"{page} lacks the heading {heading!r}, or {next_heading!r} after it")
    return roff.from_markdown(found[1])


def further_keys() -> Iterator[str]:
    """The other pages' tables of keys. Each names its TOML sections in its first cell."""
    for page in sorted(DOCS.rglob("*.md")):
        source = roff.escape(str(page.relative_to(DOCS)))
        for table in KEY_TABLE.finditer(page.read_text("utf-8")):
            for section in re.findall(r"\[([a-z0-9_.]+)\]", table[1]):
                yield f".SS [{section}]\nSee {source}.\n{roff.table(table[0])}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="where both programs are")
    parser.add_argument("--version", required=True)
    parser.add_argument("--config", required=True, help="the installed configuration file")
    parser.add_argument("--docdir", required=True, help="where the manual is installed")
    parser.add_argument("output", type=Path)
    given = parser.parse_args()
    values: dict[str, str] = {
        "VERSION": given.version,
        "CONFIG": roff.escape(given.config),
        "BACKUP_CONFIG": roff.escape(str(Path(given.config).with_name("backup.conf"))),
        "DOCDIR": roff.escape(given.docdir),
        "RESTANTE": reference(given.programs / "restante"),
        "SIMULATOR": reference(given.programs / "restante-sim"),
        "EXIT_CODES": between("operation.md", "Exit codes", "When things fail"),
        "CONFIGURATION": between("configuration.md", "Configuration", "Sections on other pages"),
        "FURTHER_KEYS": "\n".join(further_keys()),
    }
    for template in HERE.glob("*.in"):
        page = re.sub(r"@([A-Z_]+)@", lambda found: values[found[1]], template.read_text("utf-8"))
        (given.output / template.stem).write_text(page, "ascii")


if __name__ == "__main__":
    main()
