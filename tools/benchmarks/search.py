"""Measures indexing and searching in a large mailbox, which it makes from a directory of messages.

It starts the server itself, so give it a throwaway store. Each round through the messages makes their rare words new
ones, so that the vocabulary grows as it would with new mail.
"""

import argparse
import collections
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from measuring import milliseconds
from rig import mail
from rig.ceph import Ceph
from rig.imap import Imap
from rig.program import PROGRAM, Program
from rig.server import Server

USER = "bench"
WORD = re.compile(rb"([A-Za-z0-9]{4,})")
RARE_IN = 2  # Messages, at the most.
NEEDLE = "quokkafold"
QUERIES = [f"BODY {NEEDLE}", f"BODY {NEEDLE[2:8]}", f"TEXT {NEEDLE}", f"FUZZY TEXT {NEEDLE}", "SUBJECT free", "BODY the"]


def variations(originals: list[bytes], count: int) -> Iterator[bytes]:
    split = [WORD.split(message) for message in originals]
    having = collections.Counter(word for pieces in split for word in set(pieces[1::2]))
    for number in range(count):
        turn, place = divmod(number, len(split))
        pieces = list(split[place])
        # In place of the last two letters, so that base64 keeps its length.
        tag = bytes([97 + turn % 26, 97 + turn // 26 % 26])
        if turn > 0:
            pieces[1::2] = [word[:-2] + tag if having[word] <= RARE_IN else word for word in pieces[1::2]]
        yield f"Subject: x\r\n\r\n{NEEDLE}\r\n".encode() if number == count // 3 else b"".join(pieces)


@contextmanager
def serving(program: Program, scratch: Path, *options: str) -> Iterator[Imap]:
    with Server(program.command_line(*options, "serve", "--imap", "0", "--threads", "1"), scratch / "log") as server:
        with closing(Imap(server.addresses["imap"], USER)) as client:
            yield client
        server.stop()


def append(client: Imap, messages: Iterator[bytes]) -> int:
    """Returns their size."""
    size = 0
    while batch := [message for _, message in zip(range(500), messages)]:
        client.append("INBOX", *batch)
        size += sum(map(len, batch))
    return size


def measure_indexing(program: Program, messages: int, size: int, scratch: Path) -> None:
    core = min(os.sched_getaffinity(0))
    began = time.monotonic()
    timed = ["/usr/bin/time", "-f", "%M", "taskset", "-c", str(core), *program.command_line("index", "update", USER)]
    peak_kib = int(subprocess.run(timed, check=True, stderr=subprocess.PIPE).stderr.split()[-1])
    print(f"indexing on one core: {messages / (time.monotonic() - began):.0f} messages a second, in {peak_kib / 1024:.0f} MiB")
    program.ok("index", "export", USER, scratch / "index")
    index = json.loads(program.ok("index", "verify", "--json", scratch / "index"))
    print(f"index: {index['segments']} segments, {100 * index['bytes'] / size:.0f}% of {size / 2**20:.0f} MiB of mail")


def reads_of(ceph_conf: str | None) -> int:
    """As the OSDs count them, so the cluster must have no other client."""
    if not ceph_conf:
        return 0
    cluster = Ceph(Path(ceph_conf))
    osds = cluster.ceph("osd", "ls").split()
    return sum(json.loads(cluster.ceph("tell", f"osd.{it}", "perf", "dump"))["osd"]["op_r"] for it in osds)


def measure_search(program: Program, query: str, ceph_conf: str | None, scratch: Path) -> None:
    with serving(program, scratch) as client:
        client.run("EXAMINE INBOX")
        times, reads = [], [reads_of(ceph_conf)]
        for turn in range(22):
            times.append(milliseconds(lambda: client.run(f"SEARCH {query}")))
            if turn == 0:
                reads.append(reads_of(ceph_conf))
        hits = client.hits()
    counted = f" with {reads[1] - reads[0]} object reads" if ceph_conf else ""
    print(f"{query}: {len(hits)} hits, cold {times[0]:.0f} ms{counted}, warm {statistics.median(times[1:]):.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mail", type=Path, help="a directory with *.eml under it")
    store = parser.add_mutually_exclusive_group(required=True)
    store.add_argument("--data", metavar="DIR")
    store.add_argument("--ceph", metavar="CONF", help="also counts object reads")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--program", default=PROGRAM)
    options = parser.parse_args()
    program = Program(f"--ceph={options.ceph}" if options.ceph else f"--data={options.data}", path=options.program)
    originals = [mail.from_eml(file.read_bytes()) for file in sorted(options.mail.rglob("*.eml"))]

    program.add_user(USER)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "no-index.toml").write_text("search.index = false\n")
        with serving(program, scratch, f"--config={scratch}/no-index.toml") as client:
            size = append(client, variations(originals, options.messages))
        measure_indexing(program, options.messages, size, scratch)
        for query in QUERIES:
            measure_search(program, query, options.ceph, scratch)


if __name__ == "__main__":
    main()
