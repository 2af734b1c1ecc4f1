"""An IMAP client that sends the bytes it is given, and costs little, since it shares the machine with the server."""

import re
import secrets
from collections.abc import Iterator

from rig.connection import SOCKET_TIMEOUT, Address, Connection, Prepare, Refused, as_bytes
from rig.users import PASSWORD

LITERAL = re.compile(rb"\{(\d+)\}\r\n")
UNIQUE_TAG = secrets.token_hex(6).encode()  # No message has it, so an answer ends with a line that does.
NOT_OK = re.compile(UNIQUE_TAG + rb"\d+ (?!OK)(.*)\r")


def literal(data: str | bytes) -> bytes:
    """With the space before it."""
    encoded = as_bytes(data)
    return b" {%d+}\r\n%s" % (len(encoded), encoded)


def literals_in(answer: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each with the text between it and the one before."""
    end = 0
    while found := LITERAL.search(answer, end):
        before, end = answer[end : found.start()], found.end() + int(found[1])
        yield before, answer[found.end() : end]


class Imap(Connection):
    """ask() gives an answer as lines of text, under the tag "t". run() is for timing and for whole messages."""

    def __init__(self, address: Address, user: str | None = None, timeout: float = SOCKET_TIMEOUT,
                 prepare: Prepare | None = None) -> None:
        super().__init__(address, timeout, prepare)
        self.buffer = bytearray()
        self.length = 0
        if user:
            self.run(f"LOGIN {user} {PASSWORD}")

    def ask(self, command: str | bytes) -> list[str]:
        """All lines of the answer; the last without its tag."""
        self.send(b"t " + as_bytes(command) + b"\r\n")
        return self.answer()

    def answer(self) -> list[str]:
        lines = [self.read()]
        while not lines[-1].startswith("t "):
            lines.append(self.read())
        return [*lines[:-1], lines[-1][2:]]

    def ok(self, command: str | bytes) -> str:
        """The untagged answer to a command that must succeed, as one text."""
        *lines, reply = self.ask(command)
        if not reply.startswith("OK "):
            raise Refused(f"{reply} (to {command[:200]!r})")
        return "\n".join(lines)

    def refusal(self, command: str | bytes) -> str:
        """The status and the response code, such as "NO LIMIT"."""
        found = re.match(r"\w+( \[[\w-]+)?", self.ask(command)[-1])
        assert found
        return found[0].replace("[", "")

    def append(self, mailbox: str, *messages: str | bytes) -> None:
        self.ok(b"APPEND " + mailbox.encode() + b"".join(map(literal, messages)))

    def wait_for(self, pattern: str) -> str:
        """The next line that matches, of those that the server sends unasked."""
        while not re.search(pattern, line := self.read()):
            pass
        return line

    def run(self, *commands: str | bytes) -> None:
        """Sends all at once, and waits for the OK of each. It leaves the answer unparsed, for raw_answer().

        It reads straight from the socket, so read() must have left no line in `file`.
        """
        lines = [it.encode() if isinstance(it, str) else it for it in commands]
        self.socket.sendall(b"".join(b"%s%d %s\r\n" % (UNIQUE_TAG, *it) for it in enumerate(lines)))
        last_tag = b"%s%d " % (UNIQUE_TAG, len(lines) - 1)
        self.length = 0
        while (last := self._receive()) is None or not self.buffer.startswith(last_tag, last):
            pass
        if refusal := NOT_OK.search(self.buffer, last if len(lines) == 1 else 0, self.length):
            raise Refused(refusal[1].decode())

    def _receive(self) -> int | None:
        """Returns where the last line begins, if that is complete."""
        if self.length == len(self.buffer):
            self.buffer += bytes(self.length or 1 << 16)
        count = self.socket.recv_into(memoryview(self.buffer)[self.length :])
        if not count:
            raise ConnectionResetError("the server has closed the connection")
        self.length += count
        return self.buffer.rfind(b"\n", 0, self.length - 1) + 1 if self.buffer[self.length - 1] == 10 else None

    def raw_answer(self) -> bytes:
        return bytes(self.buffer[: self.length])

    def ask_raw(self, command: str | bytes) -> bytes:
        self.run(command)
        return self.raw_answer()

    def number(self, command: str, pattern: str) -> int:
        return int(re.findall(pattern.encode(), self.ask_raw(command))[-1])

    def select(self, mailbox: str) -> int:
        """Returns how many messages it has."""
        return self.number(f"SELECT {mailbox}", r"\* (\d+) EXISTS")

    def hits(self) -> list[int]:
        """Of the SEARCH that was run last."""
        return [int(it) for line in re.findall(rb"\* SEARCH(.*)", self.raw_answer()) for it in line.split()]
