"""Small changes to the source of the write protocols. They rely on the layout that clang-format gives it."""

import hashlib
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROTOCOLS = ["core/mail/write/*.cpp", "core/mail/blob/holders.cpp", "core/mail/account/registry.cpp",
             *(f"core/mail/mailbox/{name}.cpp"
               for name in ("mailbox", "mailbox_edit", "fold", "shard_writes", "destruction"))]

# A statement in the lines that it has to itself. It may have others inside it, as in a lambda.
STATEMENT = re.compile(r"^(?=(( +)(?!(?:if|for|while|return|using|continue|break|else)\b)[\w+-].*(?:\n\2(?: +\S|}\)).*)*(?<=;))$)", re.M)
STEP = re.compile(r" +(?:TRY\(|\+\+|--|[a-z_][\w.>:-]*(?:\(| [-+|]?= ))")  # A call or an assignment.
COMPARISON = re.compile(r"(?<= )(?:<=|>=|==|!=|<|>)(?=\s)")
FLIPPED = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="}
CHECK = re.compile(r"\bif \(([^;{}]+?)\)(?= \{\n +(?:return|continue|break)\b|\s+(?:return|continue|break)\b)")
NO_LOGIC = re.compile(r"faults::|may_be_interrupted|INVARIANT|^ *//")


@dataclass(frozen=True)
class Mutant:
    file: str
    kind: str
    start: int
    end: int
    replacement: str
    # The code that it changes, in one line. With file and kind, it names the mutant whatever happens around it.
    code: str

    @property
    def name(self) -> str:
        return f"{self.file}: {self.kind}: {self.code}"

    def line(self) -> int:
        return read(self.file).count("\n", 0, self.start) + 1

    def source(self) -> str:
        text = read(self.file)
        return text[:self.start] + self.replacement + text[self.end:]


def read(file: str) -> str:
    return (ROOT / file).read_text()


def in_one_line(code: str) -> str:
    return " ".join(code.split())[:120]


def line_around(text: str, match: re.Match[str]) -> tuple[str, str]:
    return text[text.rfind("\n", 0, match.start()) + 1:match.start()], text[match.end():text.find("\n", match.end())]


def mutants_of(file: str) -> Iterator[Mutant]:
    text = read(file)
    # What follows a line that ends otherwise is the rest of a statement.
    statements = {it.start(): it for it in STATEMENT.finditer(text) if not NO_LOGIC.search(it[1])
                  and re.search(r"(?:[;{}]|//.*)\s*\Z", text[max(it.start() - 200, 0):it.start()])}
    for first in statements.values():
        if STEP.match(first[1]):
            yield Mutant(file, "drop", first.start(), first.end(1), ";", in_one_line(first[1]))
        second = statements.get(first.end(1) + 1)
        if second and first[2] == second[2] and "TRY(" in first[1] and "TRY(" in second[1]:
            yield Mutant(file, "swap", first.start(), second.end(1), f"{second[1]}\n{first[1]}",
                         f"{in_one_line(first[1])} {in_one_line(second[1])}")
    for sign in COMPARISON.finditer(text):
        before, after = line_around(text, sign)
        if "//" not in before and not NO_LOGIC.search(before + after):
            yield Mutant(file, "flip", sign.start(), sign.end(), FLIPPED[sign[0]],
                         in_one_line(f"{before}[{sign[0]}]{after}"))
    for check in CHECK.finditer(text):
        if not NO_LOGIC.search(check[0]):
            yield Mutant(file, "skip", check.start(1), check.end(1), "false", in_one_line(check[0]))


def drawn(seed: int) -> list[Mutant]:
    """All of them, each once, in an order that depends only on the seed and on their names."""
    files = sorted(str(path.relative_to(ROOT)) for pattern in PROTOCOLS for path in ROOT.glob(pattern))
    named: dict[str, Mutant] = {}
    seen: Counter[str] = Counter()
    for mutant in (it for file in files for it in mutants_of(file)):
        seen[mutant.name] += 1
        numbered = mutant if seen[mutant.name] == 1 else replace(mutant, code=f"{mutant.code} ({seen[mutant.name]})")
        named[numbered.name] = numbered
    return sorted(named.values(), key=lambda it: hashlib.sha256(f"{seed} {it.name}".encode()).digest())


def planted() -> list[Mutant]:
    bugs = []
    for bug in tomllib.loads(read("tools/mutation/planted.toml"))["bug"]:
        found = list(re.finditer(r"\s+".join(map(re.escape, bug["right"].split())), read(bug["file"])))
        if len(found) != 1:
            raise LookupError(f"{bug['file']} has the code of this bug {len(found)} times: {bug['what']}")
        bugs.append(Mutant(bug["file"], "planted", found[0].start(), found[0].end(), bug["wrong"], bug["what"]))
    return bugs


def harmless() -> dict[str, str]:
    """Why each is no bug, by its name."""
    entries = tomllib.loads(read("tools/mutation/harmless.toml")).get("mutant", [])
    return {it["name"]: it["why"] for it in entries}
