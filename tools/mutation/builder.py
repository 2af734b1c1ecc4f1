"""Builds a simulator with one changed file, outside the tree."""

import json
import re
import shlex
import subprocess
import threading
from collections import defaultdict
from pathlib import Path

from mutation.mutants import ROOT, Mutant

BUILD = ROOT / "build"


class Builder:
    """The build compiles the files of a folder as one unit. Here they are compiled apart, once, and take its place
    in the link. So a mutant costs only its own file."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.units = json.loads((BUILD / "compile_commands.json").read_text())
        self.locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)
        commands = subprocess.run(["ninja", "-C", BUILD, "-t", "commands", "-s", "bin/restante-sim"], check=True,
                                  capture_output=True, text=True).stdout
        self.link = shlex.split(next(it for it in commands.split("&&") if "bin/restante-sim" in it))

    def build(self, mutant: Mutant, program: Path) -> bool:
        """False if the mutant does not compile."""
        compiler, files = self.unit_of(ROOT / mutant.file)
        source = program.with_suffix(".cpp")
        source.write_text(mutant.source())
        objects = [program.with_suffix(".o")]
        if subprocess.run([*compiler, source, "-o", objects[0]], cwd=BUILD, capture_output=True).returncode != 0:
            return False
        objects += [self.unchanged(compiler, it) for it in files if it != ROOT / mutant.file]
        place = self.link.index("-o")
        subprocess.run([*self.link[:place], *objects, "-o", program, *self.link[place + 2:]], cwd=BUILD, check=True)
        return True

    def unit_of(self, file: Path) -> tuple[list[str], list[Path]]:
        for unit in self.units:
            files = [Path(it) for it in re.findall(r'#include "(.*\.cpp)"', Path(unit["file"]).read_text())]
            if file in files:
                words = shlex.split(unit["command"])
                return [*words[:words.index("-o")], "-w", "-g0", "-c"], files
        raise LookupError(f"the build has no unit with {file}")

    def unchanged(self, compiler: list[str], file: Path) -> Path:
        target = self.directory / ("-".join(file.relative_to(ROOT).parts) + ".o")
        with self.locks[target]:
            if not target.exists():
                subprocess.run(["ccache", *compiler, file, "-o", target], cwd=BUILD, check=True)
        return target
