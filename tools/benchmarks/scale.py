"""Times the same work in a small and a large mailbox, and in a store of few and one of many accounts."""

import argparse
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from deliveries import deliver_all
from measuring import Figures, milliseconds, require, settle
from rig import mail, scratch
from rig.ceph import bluestore_cluster
from rig.imap import literal
from rig.restante import Restante, embedded
from rig.users import USERS, write_users

SMALL, FEW, TURNS = 10_000, 100, 101
Turn = Callable[[], Figures]


def compare(title: str, small: Turn, large: Turn) -> None:
    """They take turns, so that both meet the same machine."""
    times: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for _ in range(TURNS):
        for side, turn in enumerate([small, large]):
            for name, spent in turn().items():
                times[name][side].append(spent)
    print(f"| {title} | Ratio |\n|---|---|---|---|")
    for name, both in times.items():
        less, more = (statistics.median(it) for it in both)
        print(f"| {name} | {less:.2f} | {more:.2f} | {more / less:.1f} |", flush=True)


class Mailbox:
    """All but the first 10,000 messages are copies, which are entries like any other."""

    def __init__(self, server: Restante, user: str, messages: list[bytes], count: int) -> None:
        self.user, self.messages, self.count = user, messages, count
        self.rng = random.Random(1)
        self.lmtp, self.imap = server.lmtp(), server.imap(user)
        self.imap.run("ENABLE QRESYNC")
        for at in range(0, SMALL, 500):
            self.imap.run(b"APPEND INBOX" + b"".join(map(literal, messages[at : at + 500])))
        while (have := self.imap.select("INBOX")) < count:
            self.imap.run(f"COPY 1:{min(SMALL, count - have)} INBOX")
        self.unflagged = self.rng.sample(range(1, count + 1), TURNS)

    def turn(self) -> Figures:
        imap, message = self.imap, self.rng.choice(self.messages)
        times = {"Delivery": milliseconds(lambda: self.lmtp.deliver_pipelined(message, self.user))}
        self.count += 1
        times["SELECT"] = milliseconds(lambda: imap.run("SELECT INBOX"))
        require(b"* %d EXISTS" % self.count in imap.raw_answer(), "SELECT")
        state = [imap.number("STATUS INBOX (UIDVALIDITY HIGHESTMODSEQ)", rf"{it} (\d+)")
                 for it in ["UIDVALIDITY", "HIGHESTMODSEQ"]]
        uid = self.unflagged.pop()
        times["A flag change"] = milliseconds(lambda: imap.run(rf"UID STORE {uid} +FLAGS (\Flagged)"))
        times["QRESYNC"] = milliseconds(lambda: imap.run(f"SELECT INBOX (QRESYNC ({state[0]} {state[1]}))"))
        require(imap.raw_answer().count(b" FETCH (") == 1 and b"UID %d " % uid in imap.raw_answer(), "QRESYNC")
        newest = f"FETCH {self.count - 49}:* (FLAGS ENVELOPE BODY.PEEK[])"
        times["FETCH of the newest 50"] = milliseconds(lambda: imap.run(newest))
        require(imap.raw_answer().count(b" BODY[] {") == 50, "FETCH")
        return times


@contextmanager
def store_of(top: Path, is_ceph: bool) -> Iterator[str]:
    top.mkdir()
    if is_ceph:
        with bluestore_cluster(top / "ceph") as ceph:
            yield ceph.setting
    else:
        yield embedded(top / "data")


def measure_mailboxes(top: Path, is_ceph: bool, count: int) -> None:
    messages = mail.generate(SMALL, attachments=False)
    # Indexing a million copies would be the background of every figure.
    with store_of(top / "store", is_ceph) as store, Restante(top, store, "search.index = false") as server:
        small, large = Mailbox(server, USERS[0], messages, SMALL), Mailbox(server, USERS[1], messages, count)
        settle()
        compare(f"Median, ms | {SMALL:,} messages | {count:,}", small.turn, large.turn)


class Accounts:
    """Each has one message. Only those that are timed stay in the passwd-file, which is not what is measured."""

    def __init__(self, top: Path, store: str, count: int) -> None:
        self.server = Restante(top, store)
        self.rng = random.Random(1)
        names = [f"user{number}" for number in range(count)]
        write_users(top / "users", names)
        with self.server:
            for at in range(0, count, 100):
                deliver_to_each(self.server, names[at : at + 100])
            self.server.stop()
        require(len(self.server.program.ok("user", "list").splitlines()) == count, "accounts")
        self.timed = self.rng.sample(names, FEW)
        write_users(top / "users", self.timed)

    def turn(self) -> Figures:
        times = {"Start": milliseconds(self.server.start)}
        try:
            reader, recipient = self.rng.sample(self.timed, 2)
            times["First login and SELECT"] = milliseconds(lambda: self.read(reader))
            done = deliver_all([(self.server.addresses["lmtp"], recipient)], [b"Subject: more\r\n\r\nYo\r\n"])
            times["First delivery"] = 1000 * done.latencies[0]
        finally:
            self.server.stop()
        return times

    def read(self, user: str) -> None:
        with closing(self.server.imap(user)) as client:
            require(client.select("INBOX") > 0, "SELECT")


def deliver_to_each(server: Restante, users: list[str]) -> None:
    with closing(server.lmtp()) as client:
        client.deliver_pipelined(b"Subject: welcome\r\n\r\nYo\r\n", *users)


def measure_accounts(top: Path, is_ceph: bool, count: int) -> None:
    with store_of(top / "few", is_ceph) as small, store_of(top / "many", is_ceph) as large:
        few, many = Accounts(top / "few/server", small, FEW), Accounts(top / "many/server", large, count)
        settle()
        compare(f"Median, ms | {FEW} accounts | {count:,}", few.turn, many.turn)


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench scale", description=__doc__)
    parser.add_argument("--only", choices=["mailboxes", "accounts"])
    parser.add_argument("--ceph", action="store_true", help="on Bluestore OSDs that it starts, and not embedded")
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--accounts", type=int, default=100_000)
    scratch.add_option(parser)
    options = parser.parse_args()
    if options.only != "accounts":
        with scratch.directory(options) as top:
            measure_mailboxes(top, options.ceph, options.messages)
    if options.only != "mailboxes":
        with scratch.directory(options) as top:
            measure_accounts(top, options.ceph, options.accounts)


if __name__ == "__main__":
    main()
