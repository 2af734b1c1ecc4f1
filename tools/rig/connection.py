"""A client's connection to a server on this machine."""

import socket
from collections.abc import Callable
from pathlib import Path

Address = int | str | Path  # A port on loopback, or the path of a Unix socket.
Prepare = Callable[[socket.socket], socket.socket]
SOCKET_TIMEOUT = 900  # Dovecot answers a search only once Xapian has caught up.


class Refused(Exception):
    """Holds the server's reply."""


def as_bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def connect(address: Address, timeout: float = SOCKET_TIMEOUT) -> socket.socket:
    if isinstance(address, int):
        connected = socket.create_connection(("127.0.0.1", address), timeout)
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    else:
        connected = socket.socket(socket.AF_UNIX)
        connected.connect(str(address))
        connected.settimeout(timeout)
    return connected


class Connection:
    """For a protocol of lines. `prepare` runs before the greeting, to start TLS or to send a PROXY header."""

    def __init__(self, address: Address, timeout: float = SOCKET_TIMEOUT, prepare: Prepare | None = None) -> None:
        self.socket = connect(address, timeout)
        if prepare:
            self.socket = prepare(self.socket)
        self.file = self.socket.makefile("rb")
        try:
            self.greeting = self.read()
        except ConnectionResetError:
            self.close()
            raise

    def close(self) -> None:
        self.file.close()
        self.socket.close()

    def send(self, data: str | bytes) -> None:
        self.socket.sendall(as_bytes(data))

    def read(self) -> str:
        """The next line, without its end."""
        if not (line := self.file.readline()):
            raise ConnectionResetError("the server has closed the connection")
        return line.decode(errors="replace").removesuffix("\r\n")
