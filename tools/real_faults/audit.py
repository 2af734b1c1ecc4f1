"""What a client has been told of its messages, and the audit of a store against that."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field

from rig.checks import require
from rig.imap import literals_in
from rig.restante import Restante

MAILBOXES = ["INBOX", "Archive"]


@dataclass(frozen=True)
class State:
    mailbox: str
    is_flagged: bool = False


@dataclass
class TrackedMessage:
    """A request without an answer leaves both outcomes possible. None is for being in no mailbox."""

    word: str
    text: bytes
    possible: set[State | None] = field(default_factory=lambda: {None})

    def known_state(self) -> State | None:
        return next(iter(self.possible)) if len(self.possible) == 1 else None


def audit_account(server: Restante, user: str, messages: Iterable[TrackedMessage]) -> int:
    """Settles what was uncertain, and returns how many messages it has found. No other may be there."""
    found: dict[str, list[tuple[State, bytes]]] = defaultdict(list)
    with closing(server.imap(user)) as client:
        for mailbox in MAILBOXES:
            if client.select(mailbox) > 0:
                for items, text in literals_in(client.ask_raw("FETCH 1:* (FLAGS BODY.PEEK[])")):
                    word = re.search(rb"Subject: (\w+)", text)
                    found[word[1].decode() if word else "?"].append((State(mailbox, rb"\Flagged" in items), text))
    count = len(found)
    for message in messages:
        copies = found.pop(message.word, [])
        require(len(copies) <= 1, f"{user} has {message.word} {len(copies)} times")
        require(all(text.endswith(message.text) for _, text in copies), f"{message.word} of {user} has changed")
        state = copies[0][0] if copies else None
        require(state in message.possible, f"{message.word} of {user} is in {state}, and not in {message.possible}")
        message.possible = {state}
    require(not found, f"{user} has what was expunged or never sent: {list(found)}")
    return count
