"""Starts Restante and a tuned Dovecot in turn, each on a new store, and prints their medians and ratios."""

import argparse
import re
import statistics
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from chart import svg_of
from measuring import Figures
from queries import Query, queries_for
from rig import mail, scratch
from rig.restante import Restante, embedded
from rig.users import USERS
from tuned_dovecot import put_script, tuned_dovecot
from workloads import SEARCH, Workloads

AGAINST_XAPIAN = "The same against Xapian, ms"


def medians(rounds: list[Figures]) -> Figures:
    return {name: statistics.median(it[name] for it in rounds) for name in rounds[0]}


def time_xapian(top: Path, messages: list[bytes], queries: list[Query]) -> float:
    with tuned_dovecot(top / "xapian", has_xapian=True) as server:
        work = Workloads(server.addresses, messages)
        with closing(work.fill()) as client:
            print(f"Xapian missed {work.search(client, queries)} hits", file=sys.stderr)
        return work.figures[SEARCH]


def disk_used(directory: Path) -> float:
    return sum(it.lstat().st_blocks for it in [directory, *directory.rglob("*")]) * 512


def measure_space(top: Path, messages: list[bytes]) -> list[tuple[str, float, float]]:
    """One account's mail after a clean stop, for each byte that was delivered. Dovecot has no search index."""
    with Restante(top / "restante", embedded(top / "data")) as restante:
        Workloads(restante.addresses, messages).deliver("1 connection", USERS[:1])
        restante.program.ok("index", "update", USERS[0])
    before = disk_used(top / "data")
    restante.program.ok("compact")
    after = disk_used(top / "data")
    restante.program.ok("backup", top / "backup")
    with tuned_dovecot(top / "dovecot") as dovecot:
        Workloads(dovecot.addresses, messages).deliver("1 connection", USERS[:1])
    size, theirs = sum(map(len, messages)), disk_used(top / "dovecot/mail")
    print(f"a backup takes {disk_used(top / 'backup') / size:.3f} for each byte", file=sys.stderr)
    return [("Disk without compact, for each byte", before / size, theirs / size),
            ("Disk after compact, for each byte", after / size, theirs / size)]


def rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench compare", description=__doc__)
    mail.add_options(parser, 5000)
    scratch.add_option(parser)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--xapian", action="store_true", help="also search Dovecot's index, which takes minutes to build")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios as SVG")
    options = parser.parse_args()
    messages = mail.chosen(options)
    queries = queries_for(messages)

    our_rounds, their_rounds = [], []
    for done in range(options.rounds):
        print(f"round {done + 1}: {len(messages)} messages, {sum(map(len, messages)) >> 20} MiB", file=sys.stderr)
        with scratch.directory(options) as top:
            with Restante(top / "restante", embedded(top / "data"), 'pop3.listen = "127.0.0.1:0"') as restante:
                our_rounds.append(Workloads(restante.addresses, messages).run_all(queries))
            with tuned_dovecot(top / "dovecot") as dovecot:
                their_rounds.append(Workloads(dovecot.addresses, messages).run_all(queries))
        with scratch.directory(options) as top:
            with Restante(top / "restante", embedded(top / "data")) as restante:
                our_rounds[-1] |= Workloads(restante.addresses, messages).run_filtered(restante.put_script)
            with tuned_dovecot(top / "dovecot", has_sieve=True) as dovecot:
                their_rounds[-1] |= Workloads(dovecot.addresses, messages).run_filtered(partial(put_script, dovecot))
    ours, theirs = medians(our_rounds), medians(their_rounds)
    rows = [(name, ours[name], theirs[name]) for name in ours]
    if options.xapian:
        with scratch.directory(options) as top:
            rows.insert(list(ours).index(SEARCH) + 1, (AGAINST_XAPIAN, ours[SEARCH], time_xapian(top, messages, queries)))
    with scratch.directory(options) as top:
        rows += measure_space(top, messages)

    ratios = {}
    print("| Work | Restante | Dovecot | Times better |\n|---|---|---|---|")
    for name, our, their in rows:
        ratio = their / our if name.endswith((", ms", "byte")) else our / their
        print(f"| {name} | {rounded(our)} | {rounded(their)} | {ratio:.1f} |")
        if "p99" not in name:
            ratios[re.sub(", (ms|a second|for each byte)$", "", name)] = ratio
    if options.chart:
        options.chart.write_text(svg_of(ratios))


if __name__ == "__main__":
    main()
