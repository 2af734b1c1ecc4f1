"""Sweeps mutants of the simulator, and fails if too many survive."""

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mutation import mutants
from mutation.builder import BUILD, Builder
from mutation.mutants import Mutant

LEAST_SCORE = 0.9


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/mutate", description=__doc__)
    parser.add_argument("--planted", action="store_true", help="take the bugs of planted.toml, which must all die")
    parser.add_argument("--count", type=int, default=100, help="how many mutants to draw")
    parser.add_argument("--seed", type=int, default=1, help="decides the mutants")
    parser.add_argument("--only", default="", metavar="TEXT", help="in place of a draw, all with this in their names")
    parser.add_argument("--cpu-seconds", type=int, default=60, help="for the sweep of each")
    parser.add_argument("--first-seed", type=int, default=1, help="of each sweep")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the programs here, to shrink their failures")
    parser.add_argument("--resume", type=Path, metavar="FILE", help="note the results here, and take those that it has")
    parser.add_argument("--sweep-harmless", action="store_true", help="sweep those of harmless.toml too")
    return parser.parse_args()


class Trial:
    def __init__(self, options: argparse.Namespace, directory: Path) -> None:
        self.options = options
        self.directory = directory
        self.builder = Builder(directory)
        self.harmless = mutants.harmless()
        self.lock = threading.Lock()
        self.numbers = itertools.count(1)
        noted = options.resume.read_text().splitlines() if options.resume and options.resume.exists() else []
        self.earlier: dict[str, str] = dict(map(json.loads, noted))

    def judge(self, mutant: Mutant) -> str:
        """Returns "dies", "survives", "harmless", or "invalid" for one that does not compile."""
        result = self.earlier.get(mutant.name) or self.try_out(mutant)
        with self.lock:
            if self.options.resume and mutant.name not in self.earlier:
                with self.options.resume.open("a") as file:
                    print(json.dumps([mutant.name, result]), file=file)
            verdict, _, detail = result.partition(" ")
            if verdict == "survives" and mutant.name in self.harmless:
                verdict, detail = "harmless", self.harmless[mutant.name]
            if verdict != "invalid":
                print(f"{verdict:<8} {mutant.name}\n         line {mutant.line()}; {detail}", flush=True)
        return verdict

    def try_out(self, mutant: Mutant) -> str:
        if mutant.name in self.harmless and not self.options.sweep_harmless:
            return "survives"
        program = self.directory / f"mutant-{next(self.numbers)}"
        if not self.builder.build(mutant, program):
            return "invalid"
        swept = subprocess.run([program, "sweep", "--jobs", "1", "--cpu-seconds", str(self.options.cpu_seconds),
                                "--first-seed", str(self.options.first_seed)], capture_output=True, text=True)
        summary = re.search(r"runs=(\d+) .* cpu_s=(\S+)", swept.stdout)
        failure = re.search(r"^(\S+) seed (\d+): .*", swept.stdout, re.M)
        if not summary:
            raise RuntimeError(f"the sweep of {mutant.name} has broken down: {swept.stderr}")
        where = f" ({shutil.copy(program, self.options.keep)})" if self.options.keep else ""
        program.unlink()
        if not failure:
            return f"survives {summary[1]} runs{where}"
        # A run that fails without the mutant says nothing of it, and is a bug.
        if subprocess.run([BUILD / "bin/restante-sim", "sweep", failure[1], "--first-seed", failure[2], "--runs", "1"],
                          capture_output=True).returncode:
            raise RuntimeError(f"{failure[1]} seed {failure[2]} fails as it is")
        return f"dies after {summary[1]} runs and {summary[2]} CPU seconds{where}: {failure[0]}"


def judge_so_many(trial: Trial, candidates: Iterator[Mutant], count: int) -> list[str]:
    """Those that do not compile are replaced by the next."""
    verdicts: list[str] = []
    with ThreadPoolExecutor(trial.options.jobs) as pool:
        while batch := list(itertools.islice(candidates, count - len(verdicts))):
            verdicts += (it for it in pool.map(trial.judge, batch) if it != "invalid")
    return verdicts


def main() -> int:
    options = parse_arguments()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    candidates = mutants.planted() if options.planted else mutants.drawn(options.seed)
    candidates = [it for it in candidates if options.only in it.name]
    count = len(candidates) if options.planted or options.only else options.count
    with tempfile.TemporaryDirectory(prefix="restante-mutants.") as directory:
        verdicts = judge_so_many(Trial(options, Path(directory)), iter(candidates), count)
    dead, alive = verdicts.count("dies"), verdicts.count("survives")
    is_whole = dead + alive > 0 and (len(verdicts) == count or bool(options.only))
    is_ok = is_whole and dead >= (1 if options.planted else LEAST_SCORE) * (dead + alive)
    if not is_whole:
        print("too few mutants compile, or none but harmless ones is chosen", file=sys.stderr)
    print(f"{'ok' if is_ok else 'FAILED'} dead={dead} survivors={alive} harmless={verdicts.count('harmless')}")
    return 0 if is_ok else 1


if __name__ == "__main__":
    sys.exit(main())
