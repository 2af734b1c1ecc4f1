"""Puts the real server through one kind of fault, and checks all that it has acknowledged."""

import argparse
import random
import secrets
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path

from real_faults import ceph_faults, crashes, disk_faults, races, soak
from real_faults.damage import campaign
from rig import scratch
from rig.checks import CheckFailed

KINDS = {
    "kill": (crashes.kill, "--rounds", 200),
    "power": (crashes.cut_power, "--rounds", 50),
    "io": (disk_faults.fail_calls, "--rounds", 40),
    "full": (disk_faults.fill, "--rounds", 3),
    "ceph": (ceph_faults.inject, "--rounds", 1),
    "soak": (soak.soak, "--minutes", 20),
    "races": (races.look_for_races, "--seconds", 30),
}


def run_for_length(run: Callable[[Path, random.Random, int], None], top: Path, options: argparse.Namespace) -> None:
    run(top, random.Random(options.seed), options.length)


def main() -> None:
    parser = argparse.ArgumentParser("tools/real-faults", description=__doc__)
    kinds = parser.add_subparsers(required=True)
    for name, (run, option, default) in KINDS.items():
        kind = kinds.add_parser(name, help=run.__doc__, description=run.__doc__)
        kind.add_argument(option, dest="length", metavar="N", type=int, default=default, help=f"default: {default}")
        kind.set_defaults(run=partial(run_for_length, run))
    damage = kinds.add_parser("damage", help=campaign.run.__doc__, description=campaign.run.__doc__)
    campaign.add_options(damage)
    damage.set_defaults(run=campaign.run)
    for kind in kinds.choices.values():
        kind.add_argument("--seed", type=int, default=secrets.randbits(32), help="of the work, but not of the timing")
        scratch.add_option(kind)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped then too.
    with scratch.directory(options) as top:
        try:
            options.run(top, options)
        except CheckFailed as failure:
            for log in top.glob("*/log"):
                print(log.read_text(errors="replace")[-3000:] if log.is_file() else "")
            raise SystemExit(f"FAILED with seed {options.seed}: {failure}") from None
    print("ok")


main()
