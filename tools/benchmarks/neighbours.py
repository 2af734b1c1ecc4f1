"""Measures how long a bystander's NOOP, login and delivery wait while other users load a server as hard as they can."""

import argparse
import itertools
import multiprocessing
import re
import resource
import selectors
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from multiprocessing.synchronize import Event
from pathlib import Path

from measuring import milliseconds, require
from memory import kib_of
from rig import scratch
from rig.admin import AdminClient
from rig.connection import SOCKET_TIMEOUT
from rig.imap import Imap
from rig.restante import Restante, embedded
from rig.users import PASSWORD, USERS

LETTER = b"Subject: hello\r\n\r\nHello\r\n"
HEAVY, BYSTANDER = USERS[:2]
LONGEST_WAIT_MS = 250
KIB_PER_IDLER = 24
Load = Callable[[], str]  # Runs while the bystander is timed, and says what it has seen.


def drain(clients: list[Imap], pattern: bytes) -> int:
    """Reads from all until each has been sent `pattern`. Returns how many bytes that took."""
    total = 0
    with selectors.DefaultSelector() as selector:
        for client in clients:
            selector.register(client.socket, selectors.EVENT_READ, bytearray())
        while selector.get_map():
            ready = selector.select(SOCKET_TIMEOUT)
            require(bool(ready), "the server has stopped answering")
            for key, _ in ready:
                received = key.fileobj.recv(1 << 20)  # type: ignore[union-attr]
                require(bool(received), "the server has closed a connection")
                total += len(received)
                key.data[:] = key.data[-100:] + received
                if pattern in key.data:
                    selector.unregister(key.fileobj)
    return total


def idle(client: Imap) -> Imap:
    client.ok("SELECT INBOX")
    client.send("t IDLE\r\n")
    client.wait_for(r"^\+ ")
    return client


def many_idlers(server: Restante, options: argparse.Namespace) -> Load:
    def load() -> str:
        before, names = kib_of(server.process.pid), [f"idler{it}" for it in range(options.idlers)]
        clients = [idle(server.imap(it)) for it in names]
        each = (kib_of(server.process.pid) - before) / len(clients)
        mappings = len(Path(f"/proc/{server.process.pid}/maps").read_text().splitlines())
        require(each <= KIB_PER_IDLER, f"a user in IDLE takes {each:.1f} KiB")
        return f"{len(clients):,} users in IDLE take {each:.1f} KiB each, and the process has {mappings} mappings"

    return load


def digest(server: Restante, _options: argparse.Namespace) -> Load:
    part = b"--x\r\n\r\nFrom: " + b",".join([b"a"] * 25_000) + b"\r\n\r\n\r\n"
    clients = [server.imap(HEAVY) for _ in range(4)]
    clients[0].append("INBOX", b"Content-Type: multipart/digest; boundary=x\r\n\r\n" + part * 80 + b"--x--\r\n")

    def load() -> str:
        for client in clients:
            client.send("s SELECT INBOX\r\nt FETCH 1 BODYSTRUCTURE\r\n")
        return f"{len(clients)} readers get {drain(clients, b't OK') // len(clients) >> 20} MiB each"

    return load


def store_under_idlers(server: Restante, _options: argparse.Namespace) -> Load:
    writer = server.imap(HEAVY)
    for _ in range(4):
        writer.append("INBOX", *[LETTER] * 5000)
    writer.select("INBOX")
    clients = [idle(server.imap(HEAVY)) for _ in range(250)]

    def load() -> str:
        writer.send("t STORE 1:* +FLAGS.SILENT (\\Flagged)\r\n")
        return f"{len(clients)} sessions get {drain(clients, b'* 20000 FETCH') >> 20} MiB"

    return load


def wrong_passwords(server: Restante, _options: argparse.Namespace) -> Load:
    clients = [Imap(server.addresses["imap"]) for _ in range(300)]

    def load() -> str:
        for number, client in enumerate(clients):
            client.send(f"t LOGIN guess{number} wrong\r\n")
        drain(clients, b"t NO")
        return f"{len(clients)} are refused"

    return load


def create_folders(client: Imap, count: int) -> None:
    for first in range(0, count, 500):
        client.run(*(f"CREATE folder{it}" for it in range(first, first + 500)))


def listing_under_deliveries(server: Restante, _options: argparse.Namespace) -> Load:
    client = server.imap(HEAVY)
    create_folders(client, 5000)

    def deliver(stop: Event) -> None:
        with closing(server.lmtp()) as lmtp:
            while not stop.is_set():
                lmtp.deliver_pipelined(LETTER, HEAVY)

    def load() -> str:
        with beside(deliver):
            slowest = max(milliseconds(lambda: client.run('LIST "" *')) for _ in range(20))
        require(client.raw_answer().count(b"* LIST") == 5001, "the list is not whole")
        return f"20 of 20 succeed, the slowest in {slowest:.0f} ms"

    return load


def notify_over_folders(server: Restante, _options: argparse.Namespace) -> Load:
    client, lmtp = server.imap(HEAVY), server.lmtp()
    create_folders(client, 9000)

    def deliver_and_hear() -> None:
        lmtp.deliver_pipelined(LETTER, HEAVY)
        client.wait_for("STATUS INBOX")

    def load() -> str:
        client.ok("NOTIFY SET (personal (MessageNew MessageExpunge))")
        return f"a delivery is told after {sorted(milliseconds(deliver_and_hear) for _ in range(101))[50]:.1f} ms"

    return load


CASES = {"idlers": many_idlers, "digest": digest, "store": store_under_idlers, "passwords": wrong_passwords,
         "list": listing_under_deliveries, "notify": notify_over_folders}


@contextmanager
def beside(work: Callable[[Event], None]) -> Iterator[None]:
    """In a process of its own, so that Python's lock adds nothing to its times."""
    stop = multiprocessing.Event()
    process = multiprocessing.Process(target=work, args=[stop])
    process.start()
    try:
        yield
    finally:
        stop.set()
        process.join()
    require(process.exitcode == 0, "a process beside the load has failed")


def stand_by(server: Restante, newcomers: list[str], stop: Event) -> None:
    """A newcomer's login is the first, and so costs a hash. After the last they come again."""
    client, lmtp = server.imap(BYSTANDER), server.lmtp()
    client.select("INBOX")
    names = itertools.cycle(newcomers)
    steps: dict[str, Callable[[], object]] = {
        "NOOP": lambda: client.run("NOOP"),
        "login": lambda: server.imap(next(names)).close(),
        "delivery": lambda: lmtp.deliver_pipelined(LETTER, BYSTANDER),
    }
    slowest = dict.fromkeys(steps, 0.0)
    before = peak = resident_mib(server)
    while not stop.wait(0.05):
        for name, step in steps.items():
            slowest[name] = max(slowest[name], milliseconds(step))
        peak = max(peak, resident_mib(server))
    waits = ", ".join(f"{name} {wait:.0f} ms" for name, wait in slowest.items())
    print(f"    the longest waits: {waits}; the server grows by {peak - before} MiB", flush=True)
    require(max(slowest.values()) <= LONGEST_WAIT_MS, f"the bystander has waited more than {LONGEST_WAIT_MS} ms")


def resident_mib(server: Restante) -> int:
    return int(re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]) >> 10


def measure(top: Path, name: str, options: argparse.Namespace) -> None:
    server = Restante(top / name, embedded(top / name / "data"), f"threads = {options.threads}")
    with (top / name / "users").open("a") as users:
        users.writelines(f"idler{it}:{{PLAIN}}{PASSWORD}\n" for it in range(options.idlers))
    with server:
        newcomers = [f"new{it}" for it in range(20)]
        for newcomer in newcomers:
            admin = AdminClient(server.addresses["admin"], server.token)
            account: dict[str, object] = {"name": newcomer, "password": PASSWORD}
            status, _, _ = admin.send("POST", "/v1/accounts", account)
            require(status < 300, f"{newcomer} was not added")
        load = CASES[name](server, options)
        print(f"{name}:", flush=True)
        with beside(lambda stop: stand_by(server, newcomers, stop)):
            time.sleep(0.3)
            print(f"    {load()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench neighbours", description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="default: all")
    parser.add_argument("--idlers", type=int, default=15_000, help="default: 15000")
    parser.add_argument("--threads", type=int, default=2, help="default: 2")
    scratch.add_option(parser)
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with scratch.directory(options) as top:
        for name in options.case or CASES:
            measure(top, name, options)


if __name__ == "__main__":
    main()
