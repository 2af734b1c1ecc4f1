"""What a client has been told of its letters, and the audit of a store against that."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field

from rig.clients import Imap, literals_in
from rig.restante import Restante

BOXES = ["INBOX", "Archive"]


class Broken(Exception):
    """The server has not kept a promise."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise Broken(what)


@dataclass(frozen=True)
class State:
    box: str
    is_flagged: bool = False


@dataclass
class Letter:
    """A request without an answer leaves both outcomes possible. None is for being in no mailbox."""

    word: str
    text: bytes
    possible: set[State | None] = field(default_factory=lambda: {None})

    def known_state(self) -> State | None:
        return next(iter(self.possible)) if len(self.possible) == 1 else None


def audit_account(server: Restante, user: str, letters: Iterable[Letter]) -> int:
    """Settles what was uncertain, and returns how many letters it has found. No other may be there."""
    found: dict[str, list[tuple[State, bytes]]] = defaultdict(list)
    with closing(Imap(server.imap, user)) as client:
        for box in BOXES:
            if client.select(box) > 0:
                for items, text in literals_in(client.ask("FETCH 1:* (FLAGS BODY.PEEK[])")):
                    word = re.search(rb"Subject: (\w+)", text)
                    found[word[1].decode() if word else "?"].append((State(box, rb"\Flagged" in items), text))
    count = len(found)
    for letter in letters:
        copies = found.pop(letter.word, [])
        require(len(copies) <= 1, f"{user} has {letter.word} {len(copies)} times")
        require(all(text.endswith(letter.text) for _, text in copies), f"{letter.word} of {user} has changed")
        state = copies[0][0] if copies else None
        require(state in letter.possible, f"{letter.word} of {user} is in {state}, and not in {letter.possible}")
        letter.possible = {state}
    require(not found, f"{user} has what was expunged or never sent: {list(found)}")
    return count
