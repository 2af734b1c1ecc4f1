"""Measures the memory that any IMAP server on loopback takes for idle connections and for a large FETCH.

It appends to the INBOX of user1, so use a throwaway server with the users user1 to userN.
"""

import argparse
import re
import resource
import time
from pathlib import Path

from measuring import require
from rig.imap import Imap
from rig.users import PASSWORD

MIB = 1 << 20


def open_inbox(options: argparse.Namespace, user: str) -> Imap:
    client = Imap(options.port)
    client.ok(f"LOGIN {user} {options.password}")
    client.ok("SELECT INBOX")
    return client


def begin(client: Imap, command: str, pattern: str) -> str:
    """Returns the first line of the answer that matches, and leaves the rest unread."""
    client.send(f"t {command}\r\n")
    line = client.wait_for(f"{pattern}|^t ")
    require(not line.startswith("t "), line)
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
        clients.append(open_inbox(options, f"user{1 + number % options.users}"))
        begin(clients[-1], "IDLE", r"^\+ ")
    time.sleep(2)
    print(f"{len(clients)} connections in IDLE: {(kib_of(options.pid) - before) / len(clients):.1f} KiB each")


def append_large_message(options: argparse.Namespace) -> None:
    message = b"Subject: large\r\n\r\n" + b"".join(b"%062d\r\n" % line for line in range(200 * MIB // 64))
    open_inbox(options, "user1").append("INBOX", message)


def measure_fetching(options: argparse.Namespace) -> None:
    client = open_inbox(options, "user1")
    before = peak = kib_of(options.pid)
    size = int(begin(client, "FETCH * BODY.PEEK[]", r"\{\d+\}").split("{")[1][:-1])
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
    parser.add_argument("--password", default=PASSWORD)
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    steps[options.step](options)


if __name__ == "__main__":
    main()
