"""An LMTP client."""

from collections.abc import Iterable

from rig.connection import SOCKET_TIMEOUT, Address, Connection, Refused

MAIL_FROM = "MAIL FROM:<rig@example.org>"


def as_data(message: bytes) -> bytes:
    return (b"\r\n" + message).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n"


class Lmtp(Connection):
    def __init__(self, address: Address, timeout: float = SOCKET_TIMEOUT) -> None:
        super().__init__(address, timeout)
        if not self.greeting.startswith("220"):
            raise Refused(self.greeting)
        self.send("LHLO localhost\r\n")
        self.features = [self.read()]
        while self.features[-1][3] == "-":
            self.features.append(self.read())
        if not self.features[-1].startswith("250"):
            raise Refused(self.features[-1])

    def ask(self, *commands: str) -> list[str]:
        """Sends all commands at once, and returns the two codes of each reply."""
        self.send("".join(command + "\r\n" for command in commands))
        return [self.read()[:9] for _ in commands]

    def deliver(self, message: bytes, *recipients: str) -> list[str]:
        """Returns the codes of the last reply for each recipient, refusals too."""
        replies = self.ask("RSET", MAIL_FROM, *(f"RCPT TO:<{it}>" for it in recipients))[2:]
        if "250 2.1.5" in replies:
            self.send("DATA\r\n")
            self.expect(b"354")
            self.send(as_data(message))
        return [self.read()[:9] if reply == "250 2.1.5" else reply for reply in replies]

    def deliver_pipelined(self, message: bytes, *recipients: str) -> None:
        """In two round trips, as an MTA does. Raises Refused unless every recipient gets it."""
        self.send_envelope(recipients)
        self.expect(b"250", *[b"250"] * len(recipients), b"354")
        self.socket.sendall(as_data(message))
        self.expect(*[b"250"] * len(recipients))

    def send_envelope(self, recipients: Iterable[str]) -> None:
        commands = "".join(f"RCPT TO:<{it}>\r\n" for it in recipients)
        self.socket.sendall(f"{MAIL_FROM} BODY=8BITMIME\r\n{commands}DATA\r\n".encode())

    def expect(self, *codes: bytes) -> None:
        """Reads a reply for each code. It decodes none that fits, since benchmarks time it."""
        for code in codes:
            while (line := self.file.readline())[3:4] == b"-":
                pass
            if not line:
                raise ConnectionResetError("the server has closed the connection")
            if not line.startswith(code):
                raise Refused(line.decode().strip())
