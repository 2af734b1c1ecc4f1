"""Shows that tools/ceph-cluster ends its own daemons, and harms nothing else."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "tools/ceph-cluster"


def runs(pid: int) -> bool:
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())  # A zombie's is empty.
    except (FileNotFoundError, ProcessLookupError):
        return False


class CephCluster(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.directory = self.root / "cluster"
        self.addCleanup(self.cluster, "stop")

    def cluster(self, command: str, *options: str, **environment: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [SCRIPT, command, self.directory, *options], capture_output=True, text=True, env=os.environ | environment
        )

    def test_stop_ends_what_start_began(self) -> None:
        started = self.cluster("start", "--osds", "1")
        self.assertEqual(started.stdout, f"{self.directory.resolve()}/ceph.conf\n", started.stderr)
        daemons = [int(file.read_text().strip("\0\n")) for file in self.directory.glob("run/*.pid")]
        self.assertEqual([runs(pid) for pid in daemons], [True, True])
        self.assertEqual(self.cluster("stop").returncode, 0)
        self.assertEqual([runs(pid) for pid in daemons], [False, False])

    def test_a_failed_start_says_why_and_ends_the_monitor(self) -> None:
        broken = self.root / "ceph-osd"
        broken.write_text(f"#!/bin/sh\ncp {self.directory}/run/mon.a.pid {self.root}\necho no disk\nexit 1\n")
        broken.chmod(0o700)
        started = self.cluster("start", "--osds", "1", PATH=f"{self.root}:{os.environ['PATH']}")
        self.assertEqual((started.returncode, started.stdout), (1, ""))
        self.assertIn("no disk", started.stderr)
        self.assertFalse(runs(int((self.root / "mon.a.pid").read_text().strip("\0\n"))))

    def test_start_refuses_a_directory_in_use(self) -> None:
        (self.directory / "precious").mkdir(parents=True)
        self.assertIn("is not empty", self.cluster("start").stderr)
        self.assertEqual(os.listdir(self.directory), ["precious"])

    def test_stop_spares_a_process_that_took_over_a_pid(self) -> None:
        (self.directory / "run").mkdir(parents=True)
        (self.directory / "ceph.conf").touch()
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
            (self.directory / "run/osd.0.pid").write_text(f"{bystander.pid}\n")
            self.assertEqual(self.cluster("stop").returncode, 0)
        self.assertEqual(bystander.returncode, 0)


if __name__ == "__main__":
    unittest.main()
