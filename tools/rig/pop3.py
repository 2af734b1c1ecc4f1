"""A POP3 client."""

import re
from collections.abc import Iterable

from rig.connection import Connection, Refused
from rig.users import PASSWORD


class Pop3(Connection):
    def ask(self, *commands: str) -> list[str]:
        """Sends all commands at once, and returns a line for each."""
        self.send("".join(it + "\r\n" for it in commands))
        return [self.read() for _ in commands]

    def log_in(self, user: str) -> None:
        if not (reply := self.ask(f"USER {user}", f"PASS {PASSWORD}")[-1]).startswith("+OK"):
            raise Refused(reply)

    def lines(self, command: str) -> bytes:
        """Of a response that has several, without the dots that the server has added."""
        return self.all_lines([command])[0]

    def all_lines(self, commands: Iterable[str]) -> list[bytes]:
        return [re.sub(rb"(?m)^\.", b"", it) for it in self.raw_responses(list(commands))]

    def raw_responses(self, commands: list[str]) -> list[bytes]:
        """It reads in large pieces, since benchmarks time it."""
        self.send("".join(it + "\r\n" for it in commands))
        responses: list[bytes] = []
        buffer, start, searched = bytearray(), 0, 0
        while len(responses) < len(commands):
            if buffer[start : start + 4] == b"-ERR":
                raise Refused(bytes(buffer[start:]).decode().strip())
            if (end := buffer.find(b"\r\n.\r\n", max(start, searched))) >= 0:
                responses.append(bytes(buffer[buffer.index(b"\n", start) + 1 : end + 2]))
                start = end + 5
            elif piece := self.file.read1(1 << 20):
                searched = max(len(buffer) - 4, 0)
                buffer += piece
            else:
                raise ConnectionResetError("the server has closed the connection")
        return responses
