"""What the tests of the installation and the packages share."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["RESTANTE_BUILD"])
sys.path.append(str(ROOT / "tools"))  # For the package rig.


def run(*command, **options) -> str:
    """All that a command prints, which must succeed."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, f"{command} exits with {done.returncode}:\n{done.stdout}"
    return done.stdout


class InstallingTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix = cls.scratch / "prefix"

    @classmethod
    def install(cls, component: str) -> None:
        run("cmake", "--install", BUILD, "--prefix", cls.prefix, "--component", component)
