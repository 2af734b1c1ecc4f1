#!/usr/bin/env python3
"""Measures the memory that any IMAP server on loopback takes for idle connections and for a large FETCH.

It appends to the INBOX of user1, so use a throwaway server with the users user1 to userN.
"""

import argparse
import re
import resource
import socket
import time
from pathlib import Path

MIB = 1 << 20


class Client:
    def __init__(self, port: int, user: str, password: str) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.file = self.socket.makefile("rb")
        self.ask(f"LOGIN {user} {password}".encode())
        self.ask(b"SELECT INBOX")

    def ask(self, command: bytes, last: bytes = rb"t ") -> bytes:
        """Returns the first line of the answer that matches `last`."""
        self.socket.sendall(b"t " + command + b"\r\n")
        while not re.match(last, line := self.file.readline()):
            if not line:
                raise SystemExit("the server has closed the connection")
        if re.match(rb"t (NO|BAD)", line):
            raise SystemExit(line.decode())
        return line


def kib_of(pid: int) -> int:
    """The proportional set size of a process and its descendants, without the files that they map."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    own = sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", rollup)))
    children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
    return own + sum(kib_of(int(child)) for child in children.split())


def measure_idling(options: argparse.Namespace) -> None:
    before = kib_of(options.pid)
    clients = []
    for number in range(options.connections):
        clients.append(Client(options.port, f"user{1 + number % options.users}", options.password))
        clients[-1].ask(b"IDLE", rb"\+ |t ")
    time.sleep(2)
    print(f"{len(clients)} connections in IDLE: {(kib_of(options.pid) - before) / len(clients):.1f} KiB each")


def append_large_message(options: argparse.Namespace) -> None:
    message = b"Subject: large\r\n\r\n" + b"".join(b"%062d\r\n" % line for line in range(200 * MIB // 64))
    Client(options.port, "user1", options.password).ask(b"APPEND INBOX {%d+}\r\n%s" % (len(message), message))


def measure_fetching(options: argparse.Namespace) -> None:
    client = Client(options.port, "user1", options.password)
    before = peak = kib_of(options.pid)
    size = int(client.ask(b"FETCH * BODY.PEEK[]", rb".*\{\d+\}|t ").split(b"{")[1][:-3])
    for begun in range(0, size, MIB):
        client.file.read(min(MIB, size - begun))
        peak = max(peak, kib_of(options.pid))
    print(f"fetching {size / MIB:.0f} MiB adds {(peak - before) / 1024:.1f} MiB")


def main() -> None:
    steps = {"idle": measure_idling, "append": append_large_message, "fetch": measure_fetching}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=steps, help="restart the server between append and fetch")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--pid", type=int, required=True, help="of the server, or of its master process")
    parser.add_argument("--connections", type=int, default=10_000)
    parser.add_argument("--users", type=int, default=64)
    parser.add_argument("--password", default="secret")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    steps[options.step](options)


if __name__ == "__main__":
    main()
