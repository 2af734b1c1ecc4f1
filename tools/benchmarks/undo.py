"""What the recovery area and the history cost, and how long an undo takes beside a COPY."""

import argparse
import statistics
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from deliveries import deliver_all
from measuring import milliseconds, require, settle
from rig import scratch
from rig.imap import Imap
from rig.program import PROGRAM, Program
from rig.server import Server

USERS = [f"user{number}" for number in range(16)]
MANY = 2000


def message(number: int, lines: int = 80) -> bytes:
    fields = (f"Received: from far.example\r\n\tby mx.example.org (Postfix) with ESMTPS id {number:010X};\r\n"
              f"Message-ID: <{number}@far.example>\r\nSubject: hello\r\n\r\n")
    return fields.encode() + b"A line of an ordinary mail, of about the usual length.\r\n" * lines


class Site(Server):
    def __init__(self, top: Path, name: str, path: str, settings: str = "") -> None:
        (top / f"{name}.toml").write_text(f'embedded.directory = "{name}"\n{settings}')
        self.program = Program(f"--config={top}/{name}.toml", path=path)
        for user in USERS:
            self.program.add_user(user)
        super().__init__(self.program.command_line("serve", "--imap=0", "--lmtp=0"), top / f"{name}.log")

    def filled(self, mailbox: str, count: int) -> Imap:
        client = Imap(self.addresses["imap"], USERS[0], timeout=600)
        for first in range(0, count, 1000):
            client.append(mailbox, *(message(it, 4) for it in range(first, min(first + 1000, count))))
        require(client.select(mailbox) == count, f"{mailbox} has {count} messages")
        return client


def time_deliveries(connections: int, site: Site) -> float:
    routes = [(site.addresses["lmtp"], user) for user in USERS[:connections]]
    return 1000 / deliver_all(routes, [message(it) for it in range(96 + 32 * connections)]).rate()


def time_expunges(count: int, at_once: int, site: Site) -> float:
    with closing(site.filled("Doomed", count)) as client:
        client.run(r"STORE 1:* +FLAGS.SILENT (\Deleted)")
        first = client.number("FETCH 1 UID", r"UID (\d+)")
        settle()
        commands = [f"UID EXPUNGE {it}:{it + at_once - 1}" for it in range(first, first + count, at_once)]
        taken = sum(milliseconds(partial(client.run, it)) for it in commands)
        require(client.select("Doomed") == 0, "all are expunged")
        return taken / len(commands)


def compare(what: str, measure: Callable[[Site], float], sites: list[Site], rounds: int) -> None:
    # A disk's speed drifts within seconds, so rounds are short and many. Each goes first in every other one.
    times = [{it: measure(it) for it in sites[::(-1) ** number]} for number in range(rounds)]
    before, now = (statistics.median(of[it] for of in times) for it in sites)
    low, ratio, high = statistics.quantiles(of[sites[1]] / of[sites[0]] for of in times)
    print(f"{what}: {before:.3f} ms without, {now:.3f} ms with; {ratio:.2f} times, and {low:.2f} to {high:.2f} in half of the rounds",
          flush=True)


def compare_undo_with_copy(site: Site, count: int) -> None:
    with closing(Imap(site.addresses["imap"], USERS[0], timeout=600)) as client:
        client.run("CREATE Large", "CREATE Copies")
        site.filled("Large", count).close()
        site.program.ok("index", "update", USERS[0])
        client.ok("DELETE Large")
        undo = partial(site.program.ok, "undo", USERS[0], "--since", "1h", "--mailbox", "Large")
        undo("--dry-run")
        settle()
        undone = milliseconds(undo)
        require(client.select("Large") == count, "all are back")
        site.program.ok("index", "update", USERS[0])
        settle()
        copied = milliseconds(partial(client.run, "COPY 1:* Copies"))
        print(f"{count} messages: undone in {undone:.0f} ms, copied in {copied:.0f} ms; {undone / copied:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", metavar="PROGRAM", help="a build without undo and history; else this one with undo.days = 0")
    parser.add_argument("--rounds", type=int, default=16, help="of EXPUNGE; deliveries get six times as many")
    parser.add_argument("--messages", type=int, default=100_000)
    scratch.add_option(parser)
    options = parser.parse_args()
    with ExitStack() as stack:
        top = stack.enter_context(scratch.directory(options))
        without = Site(top, "without", options.baseline) if options.baseline else Site(top, "without", PROGRAM, "undo.days = 0")
        sites = [stack.enter_context(it) for it in (without, Site(top, "with", PROGRAM))]
        for site in sites:
            with closing(Imap(site.addresses["imap"], USERS[0])) as client:
                client.ok("CREATE Doomed")
        compare("a delivery on 1 connection", partial(time_deliveries, 1), sites, 6 * options.rounds)
        compare("a delivery on 16 connections", partial(time_deliveries, 16), sites, 6 * options.rounds)
        compare("EXPUNGE of 1 message", partial(time_expunges, 100, 1), sites, options.rounds)
        compare(f"EXPUNGE of {MANY} messages", partial(time_expunges, MANY, MANY), sites, options.rounds)
        compare_undo_with_copy(stack.enter_context(Site(top, "large", PROGRAM)), options.messages)


if __name__ == "__main__":
    main()
