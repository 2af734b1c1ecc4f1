"""LMTP and IMAP clients that cost little, since they share the machine with the server."""

import re
import secrets
import selectors
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

PASSWORD = "secret"
PATIENCE = 900  # Dovecot answers a search only once Xapian has caught up.
LITERAL = re.compile(rb"\{(\d+)\}\r\n")


class Refused(Exception):
    """Holds the server's reply."""


def connect(port: int) -> socket.socket:
    connected = socket.create_connection(("127.0.0.1", port), PATIENCE)
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connected


def as_data(message: bytes) -> bytes:
    return (b"\r\n" + message).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n"


def literal(data: bytes) -> bytes:
    return b"{%d+}\r\n%s" % (len(data), data)


def literals_in(answer: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each with the text between it and the one before."""
    end = 0
    while found := LITERAL.search(answer, end):
        before, end = answer[end : found.start()], found.end() + int(found[1])
        yield before, answer[found.end() : end]


class Lmtp:
    def __init__(self, port: int) -> None:
        self.socket = connect(port)
        self.file = self.socket.makefile("rb")
        self.expect(b"220")
        self.socket.sendall(b"LHLO localhost\r\n")
        self.expect(b"250")

    def close(self) -> None:
        self.file.close()
        self.socket.close()

    def expect(self, *codes: bytes) -> None:
        for code in codes:
            while (line := self.file.readline())[3:4] == b"-":
                pass
            if not line:
                raise ConnectionResetError("the server has closed the connection")
            if not line.startswith(code):
                raise Refused(line.decode().strip())

    def send_envelope(self, *users: str) -> None:
        recipients = "".join(f"RCPT TO:<{it}>\r\n" for it in users)
        self.socket.sendall(f"MAIL FROM:<rig@example.org> BODY=8BITMIME\r\n{recipients}DATA\r\n".encode())

    def deliver_to_all(self, users: Sequence[str], message: bytes) -> None:
        self.send_envelope(*users)
        self.expect(b"250", *[b"250"] * len(users), b"354")
        self.socket.sendall(as_data(message))
        self.expect(*[b"250"] * len(users))

    def deliver(self, user: str, message: bytes) -> None:
        self.deliver_to_all([user], message)


@dataclass
class Deliveries:
    latencies: list[float]
    seconds: float

    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def milliseconds(self, percentile: int) -> float:
        return 1000 * sorted(self.latencies)[len(self.latencies) * percentile // 100]


def deliver_all(routes: Sequence[tuple[int, str]], messages: Sequence[bytes]) -> Deliveries:
    """Shares the messages out among a connection for each port and user, all on one thread."""
    waiting = iter([as_data(it) for it in messages])
    latencies = []

    def converse(client: Lmtp, user: str) -> Iterator[None]:
        for data in waiting:
            began = time.perf_counter()
            client.send_envelope(user)
            yield
            client.expect(b"250", b"250", b"354")
            client.socket.sendall(data)
            yield
            client.expect(b"250")
            latencies.append(time.perf_counter() - began)

    clients = [(Lmtp(port), user) for port, user in routes]
    began = time.perf_counter()
    with selectors.DefaultSelector() as selector:
        for client, user in clients:
            selector.register(client.socket, selectors.EVENT_READ, converse(client, user))
        ready = list(selector.get_map().values())
        while ready:
            for key in ready:
                if next(key.data, "ended"):
                    selector.unregister(key.fileobj)
            ready = [key for key, _ in selector.select(PATIENCE)] if selector.get_map() else []
    seconds = time.perf_counter() - began
    for client, _ in clients:
        client.close()
    if len(latencies) != len(messages):
        raise TimeoutError("the server has stopped answering")
    return Deliveries(latencies, seconds)


class Imap:
    def __init__(self, port: int, user: str) -> None:
        self.socket = connect(port)
        self.tag = secrets.token_hex(6).encode()  # No message has it, so an answer ends with a line that does.
        self.buffer = bytearray(1 << 16)
        self.length = 0
        self.socket.recv(4096)
        self.run(f"LOGIN {user} {PASSWORD}")

    def close(self) -> None:
        self.socket.close()

    def run(self, *commands: str | bytes) -> None:
        """Sends all at once, and waits for the OK of each. It leaves the answer where it arrived."""
        lines = [it.encode() if isinstance(it, str) else it for it in commands]
        self.socket.sendall(b"".join(b"%s%d %s\r\n" % (self.tag, *it) for it in enumerate(lines)))
        last_tag = b"%s%d " % (self.tag, len(lines) - 1)
        self.length = 0
        while (last := self.receive()) is None or not self.buffer.startswith(last_tag, last):
            pass
        replies = re.compile(self.tag + rb"\d+ (?!OK)(.*)\r")
        if refusal := replies.search(self.buffer, last if len(lines) == 1 else 0, self.length):
            raise Refused(refusal[1].decode())

    def receive(self) -> int | None:
        """Returns where the last line begins, if that is complete."""
        if self.length == len(self.buffer):
            self.buffer += bytes(self.length)
        count = self.socket.recv_into(memoryview(self.buffer)[self.length :])
        if not count:
            raise ConnectionResetError("the server has closed the connection")
        self.length += count
        return self.buffer.rfind(b"\n", 0, self.length - 1) + 1 if self.buffer[self.length - 1] == 10 else None

    def answer(self) -> bytes:
        return bytes(self.buffer[: self.length])

    def ask(self, command: str | bytes) -> bytes:
        self.run(command)
        return self.answer()

    def number(self, command: str, pattern: str) -> int:
        return int(re.findall(pattern.encode(), self.ask(command))[-1])

    def select(self, mailbox: str) -> int:
        return self.number(f"SELECT {mailbox}", r"\* (\d+) EXISTS")

    def hits(self) -> list[int]:
        """Of the SEARCH that was run last."""
        return [int(it) for line in re.findall(rb"\* SEARCH(.*)", self.answer()) for it in line.split()]
