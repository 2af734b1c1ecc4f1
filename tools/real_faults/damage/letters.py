"""Messages that say which they are, so that any change of their bytes shows."""

import itertools
import re
import tempfile
from pathlib import Path

from rig.checks import CheckFailed
from rig.program import Program

LARGE_BYTES = 300_000  # The embedded store gives such a message a file at once, and a small one a second later.


def number_in(data: bytes) -> int | None:
    found = re.search(rb"Subject: letter (\d+)\r\n", data)
    return int(found[1]) if found else None


def messages_in(payload: bytes) -> list[bytes]:
    """Those of a pack, which begins with the frame of a block; else itself."""
    if max(payload[15:18], default=2) > 1:
        return [payload]
    with tempfile.TemporaryDirectory() as top:
        Path(top, "pack").write_bytes(payload)
        Program().run("unpack", Path(top, "pack"), Path(top, "mail"))
        return [it.read_bytes() for it in Path(top).glob("mail/*/*")]


def numbers_in(payload: bytes) -> frozenset[int]:
    return frozenset(filter(None, map(number_in, messages_in(payload))))


def word_of(number: int) -> str:
    """No other letter has it."""
    return f"word{number}x"


class Letters:
    def __init__(self) -> None:
        self.numbers = itertools.count(1)
        self.texts: dict[int, bytes] = {}

    def write(self, is_large: bool = False) -> int:
        number = next(self.numbers)
        line = f"This letter has the {word_of(number)} in it.\r\n"
        body = line * (LARGE_BYTES // len(line) if is_large else 1 + number % 5)
        self.texts[number] = f"From: rig@example.org\r\nSubject: letter {number}\r\n\r\n{body}".encode()
        return number

    def is_whole(self, data: bytes) -> bool:
        """A delivery puts its own fields before the text."""
        number = number_in(data)
        return number in self.texts and data.endswith(self.texts[number])

    def identify(self, message: bytes) -> int:
        if (number := number_in(message)) is None or not self.is_whole(message):
            raise CheckFailed(f"a message is served that was never sent: {message[:600]!r}")
        return number
