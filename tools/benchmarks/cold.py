"""Fills Restante and a tuned Dovecot with more mail than the page cache holds, and reads it at random."""

import argparse
import mmap
import random
import re
import statistics
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from compare import disk_used, rounded
from deliveries import deliver_all
from measuring import Figures, milliseconds, require, settle
from rig import mail, scratch
from rig.connection import Address
from rig.imap import Imap, literals_in
from rig.restante import Restante, embedded
from rig.users import USERS
from tuned_dovecot import tuned_dovecot

OWNERS = USERS[:16]


def memory(kind: str) -> int:
    found = re.search(rf"^{kind}: +(\d+) kB", Path("/proc/meminfo").read_text(), re.MULTILINE)
    assert found
    return int(found[1]) << 10


@contextmanager
def leaving_free(size: int) -> Iterator[None]:
    """Takes all other memory. If the machine runs out, this process is the one that is killed."""
    if memory("SwapTotal"):
        raise SystemExit("this needs a machine without swap")
    Path("/proc/self/oom_score_adj").write_text("1000")
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE
    with mmap.mmap(-1, max(memory("MemAvailable") - size, 1), flags):
        yield


def read_at_random(address: Address, messages: list[bytes], count: int) -> Figures:
    rng, known = random.Random(1), {it[-200:] for it in messages}
    figures, times = {}, []
    clients = [Imap(address, it) for it in OWNERS]
    sizes = [it.select("INBOX") for it in clients]
    require(sum(sizes) == count, "count")
    for _ in range(1000):
        client, size = rng.choice(list(zip(clients, sizes)))
        times.append(milliseconds(lambda: client.run(f"FETCH {rng.randint(1, size)} BODY.PEEK[]")))
        require([body[-200:] in known for _, body in literals_in(client.raw_answer())] == [True], "a body")
    figures["FETCH of a random message, median, ms"] = statistics.median(times)
    figures["Its p99, ms"] = statistics.quantiles(times, n=100)[-1]
    for name, items, some in [("metadata", "(FLAGS ENVELOPE BODYSTRUCTURE)", clients[:5]),
                              ("bodies", "BODY.PEEK[]", clients[5:10])]:
        figures[f"FETCH of an account's {name}, ms"] = statistics.median(
            milliseconds(lambda: it.run(f"FETCH 1:* {items}")) for it in some)
    for client in clients:
        with closing(client):
            client.run("LOGOUT")
    return figures


def measure(addresses: dict[str, Address], store: Path, messages: list[bytes], times: int) -> Figures:
    seconds = sum(deliver_all([(addresses["lmtp"], it) for it in OWNERS], messages).seconds for _ in range(times))
    for _ in range(5):
        settle()
    print(f"{store.name}: {disk_used(store) / 2**30:.1f} GiB on disk, and {memory('Cached') / 2**30:.1f} GiB of page cache",
          file=sys.stderr)
    count = times * len(messages)
    return {"Deliveries to 16 accounts, a second": count / seconds} | read_at_random(addresses["imap"], messages, count)


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench cold", description=__doc__)
    mail.add_options(parser, 5000)
    scratch.add_option(parser)
    parser.add_argument("--times", type=int, default=20, help="how often the messages are delivered")
    parser.add_argument("--free", type=int, default=1200, metavar="MIB", help="the memory that it leaves the machine")
    options = parser.parse_args()
    messages = mail.chosen(options)
    with leaving_free(options.free << 20):
        with scratch.directory(options) as top, Restante(top / "restante", embedded(top / "data")) as restante:
            ours = measure(restante.addresses, top / "data", messages, options.times)
        with scratch.directory(options) as top, tuned_dovecot(top / "dovecot") as dovecot:
            theirs = measure(dovecot.addresses, top / "dovecot/mail", messages, options.times)
    print("| Work | Restante | Dovecot | Times better |\n|---|---|---|---|")
    for name, our in ours.items():
        ratio = theirs[name] / our if name.endswith(", ms") else our / theirs[name]
        print(f"| {name} | {rounded(our)} | {rounded(theirs[name])} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
