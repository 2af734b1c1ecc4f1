"""A few rounds of the damage campaign, so that its rig keeps up with the formats that it reads."""

import subprocess
import sys
import unittest
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "tools"


class DamageCampaign(unittest.TestCase):
    def test_a_head_that_is_put_back_is_noticed_and_mended(self):
        rounds = ["--store", "embedded", "--seed", "3563286924", "--harms", "6"]
        done = subprocess.run([sys.executable, "-B", "-m", "real_faults", "damage", *rounds], cwd=TOOLS,
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("put an object back", done.stdout)


if __name__ == "__main__":
    unittest.main()
