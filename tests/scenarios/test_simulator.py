"""The program restante-sim: its runs repeat, and its checks catch planted bugs."""

import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))
from mutation import mutants

SIM = os.environ["RESTANTE_SIM"]
RELEASE_SIM = os.environ["RESTANTE_RELEASE_SIM"]


def run(*command):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=300)


def scenarios():
    return [line.split()[0] for line in run(SIM, "list").stdout.splitlines()]


def sites(scenario, kind, file):
    listed = "".join(run(SIM, "run", scenario, "--seed", seed, "--sites").stdout for seed in range(1, 9))
    return sorted(set(re.findall(rf"^{kind} ({re.escape(file)}:\d+)$", listed, re.M)))


class Simulator(unittest.TestCase):
    def test_a_seed_gives_one_trace_in_every_process_and_build(self):
        def trace_of(scenario, seed):
            ours, release = (run(sim, "run", scenario, "--seed", seed) for sim in (SIM, RELEASE_SIM))
            self.assertRegex(ours.stdout, r"\Aok trace=[0-9a-f]{16}\n\Z", ours.stderr)
            self.assertEqual((ours.returncode, ours.stdout), (0, release.stdout), f"{scenario} {seed}")
            return ours.stdout

        with ThreadPoolExecutor(2) as pool:
            traces = set(pool.map(trace_of, *zip(*itertools.product(scenarios(), range(1, 4)))))
        self.assertEqual(len(traces), 3 * len(scenarios()))
        self.assertGreaterEqual(len(traces), 30)

    def test_showing_the_trace_does_not_change_it(self):
        command = (SIM, "run", "delivery-rados", "--seed", 1)
        shown = run(*command, "--trace").stdout
        self.assertIn("rados write", shown)
        self.assertTrue(shown.endswith("\n" + run(*command).stdout))

    def test_a_failure_shrinks_to_a_script_that_replays_and_draws_as_a_timeline(self):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        script, page = directory / "small.script", directory / "run.html"
        bug = ("--ignore", *sites("delivery-embedded", "sync", "write/upload.cpp"))
        swept = run(RELEASE_SIM, "sweep", "delivery-embedded", "--seconds", 120, "--first-seed", 1, "--jobs", 1, *bug)
        seed = re.search(r"seed (\d+)", swept.stdout)[1]
        shrunk = run(RELEASE_SIM, "shrink", "delivery-embedded", "--seed", seed, "--out", script, *bug)
        self.assertLess(int(shrunk.stdout.split()[0]), 10, shrunk.stdout)
        script.write_bytes(b"\xef\xbb\xbf" + script.read_bytes().replace(b"\n", b"\r\n"))
        self.assertRegex(run(SIM, "replay", script, "--html", page, *bug).stdout, "\nFAILED trace=")
        self.assertRegex(page.read_text(), r"(?s)<p class=failed>.*letter \d.* culprit.*power cut")
        self.assertRegex(run(SIM, "replay", script, "--life", *bug).stdout,
                         r"(?s)sends (letter \d+)\n.*commits MODSEQ \d+ of user\d's \w+ .*UID \d+ is \1 .*fault: power cut")
        self.assertRegex(run(SIM, "replay", script, "--schedules", 2).stdout, "^ok trace=")

    def test_a_directed_scenario_shrinks_too(self):
        script = Path(self.enterContext(tempfile.TemporaryDirectory())) / "small.script"
        bug = ("--ignore", *sites("sharing-embedded", "sync", "write/expunge.cpp"))
        swept = run(RELEASE_SIM, "sweep", "sharing-embedded", "--seconds", 120, "--first-seed", 1, "--jobs", 1, *bug)
        seed = re.search(r"seed (\d+)", swept.stdout)[1]
        shrunk = run(RELEASE_SIM, "shrink", "sharing-embedded", "--seed", seed, "--out", script, *bug)
        self.assertLess(int(shrunk.stdout.split()[0]), 10, shrunk.stdout)
        self.assertRegex(run(SIM, "replay", script, "--schedules", 1, *bug).stdout, "\nFAILED trace=")

    def test_the_trace_shows_what_clients_send_and_partitions_as_faults(self):
        script = Path(self.enterContext(tempfile.TemporaryDirectory())) / "short.script"
        script.write_text("store rados\ndeliver\nmove box=INBOX to=A pick=1 habits=by_number\nmute box=server amount=5\nlist")
        shown = run(SIM, "replay", script, "--schedules", 1, "--trace").stdout
        for line in ["client0 +> RCPT TO:<user0@example.org>", "client0 +> t MOVE 1 A", r"client0 +< \* 1 EXPUNGE",
                     "commits MODSEQ 3 of user0's INBOX .*: UID 1, letter 1, is gone", "mail0 +fault: a partition"]:
            self.assertRegex(shown, line)

    def test_a_bad_script_is_refused_by_line(self):
        script = Path(self.enterContext(tempfile.TemporaryDirectory())) / "bad.script"
        for text, cause in [("deliver\nservers 0", "line 2: servers takes"), ("deliver pick=x", "line 1"), ("", "no steps"),
                            ("deliver habits=lazy", "line 1: habits takes some of qresync"), ("store radoss", "rados or embedded"),
                            ("kill box=sever", "needs a process"), ("move box=INBOX letters=1", "needs a mailbox in to="),
                            ("scenario import-embedded\ndeliver", "can only have"),
                            ("scenario nonesuch", "nonesuch"), ("scenario mail-rados", "no director")]:
            script.write_text(text)
            result = run(SIM, "replay", script)
            self.assertEqual(result.returncode, 64)
            self.assertIn(cause, result.stderr)

    def test_a_replay_counts_a_step_whose_letter_is_not_there(self):
        script = Path(self.enterContext(tempfile.TemporaryDirectory())) / "missing.script"
        script.write_text("store rados\ndeliver\nset_flags box=INBOX letters=1 amount=2\nset_flags box=INBOX letters=2 amount=2")
        result = run(SIM, "replay", script, "--schedules", 1, "--trace")
        self.assertIn("1 of 3 client steps", result.stderr)
        self.assertIn("picks nothing in INBOX", result.stdout)

    def test_numbers_are_decimal_and_not_negative(self):
        padded, plain = (run(SIM, "run", "accounts-rados", "--seed", seed).stdout for seed in ("010", "10"))
        self.assertEqual(padded, plain)
        for arguments in [("run", "--seed", -1), ("run", "--seed", 2**64), ("sweep", "--runs", -1)]:
            result = run(SIM, arguments[0], "accounts-rados", *arguments[1:])
            self.assertEqual(result.returncode, 64)
            self.assertIn("whole number", result.stderr)

    def test_unreached_probes_fail_a_sweep_only_on_request(self):
        command = (SIM, "sweep", "accounts-rados", "--seconds", 0, "--first-seed", 1)
        self.assertEqual(run(*command).returncode, 0)
        strict = run(*command, "--require-probes")
        self.assertEqual(strict.returncode, 1)
        self.assertRegex(strict.stdout, r"never reached: .*mail\.cleaner_keeps_blob")

    def test_a_mistyped_name_does_not_pass(self):
        for arguments in [
            ("nonesuch",),
            ("run", "nonesuch", "--seed", 1),
            ("run", "accounts-rados", "--seed", 1, "--ignore", "nowhere.cpp:1"),
            ("sweep", "accounts-rados", "--seconds", 0, "--ignore", "nowhere.cpp:1"),
        ]:
            result = run(SIM, *arguments)
            self.assertEqual(result.returncode, 64)
            self.assertRegex(result.stderr, "nonesuch|nowhere")


class Searches(unittest.TestCase):
    """These take many runs, so they use only the release build."""

    def test_a_planted_bug_fails_a_seed_and_the_printed_command_replays_it(self):
        for scenario, kind, file in [
            ("delivery-embedded", "sync", "write/upload.cpp"),
            ("delivery-embedded", "sync", "write/flag_change.cpp"),
            ("delivery-embedded", "sync", "embedded/log_ring.cpp"),  # The last is that of an entry.
            ("sharing-embedded", "sync", "write/expunge.cpp"),  # Over IMAP, the read before the reply syncs too.
            ("delivery-rados", "guard", "mailbox/shard_writes.cpp"),
        ]:
            with self.subTest(file):
                site = max(sites(scenario, kind, file), key=lambda it: int(it.split(":")[1]))
                swept = run(RELEASE_SIM, "sweep", scenario, "--seconds", 120, "--first-seed", 1, "--ignore", site)
                cause, replay, *_, summary = swept.stdout.splitlines()
                self.assertEqual((swept.returncode, summary.split()[0]), (1, "FAILED"))
                replayed = run(*shlex.split(replay.removeprefix("replay: ")))
                self.assertEqual(replayed.returncode, 1, replayed.stderr)
                self.assertRegex(replayed.stdout, rf"\A{re.escape(cause)}\n.*\nFAILED trace=\w+\n\Z")

    def events(self, *command):
        lines = run(RELEASE_SIM, *command, "--trace").stdout.splitlines()
        self.assertRegex(lines.pop(), "^ok ", command)
        return lines

    def test_every_run_keeps_to_its_own_script_and_passes_with_a_part_of_it(self):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

        def try_out(scenario):
            script = directory / scenario
            first = self.events("run", scenario, "--seed", 2, "--out", script)
            self.assertTrue(self.events("replay", script, "--schedules", 1) == first, scenario)
            lines = script.read_text().splitlines()
            steps = [it for it in lines if " at=" in it and not it.startswith("phase ")]
            script.write_text("\n".join(it for it in lines if it not in steps[::2]))
            self.assertFalse(self.events("replay", script, "--schedules", 1) == first, scenario)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(try_out, scenarios()))

    def test_faults_strike_at_the_same_step_again(self):
        """Also two in one instant, and one on the younger of two commands of one name. Few runs have those."""
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

        def try_out(scenario, seed):
            script = directory / f"{scenario}.{seed}"
            first = self.events("run", scenario, "--seed", seed, "--out", script)
            self.assertTrue(self.events("replay", script, "--schedules", 1) == first, script.name)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(try_out, ["mail-rados", "mail-embedded"] * 60, range(120)))

    def test_most_steps_succeed_and_pick_a_message(self):
        swept = run(RELEASE_SIM, "sweep", "mail-rados", "--runs", 200, "--first-seed", 1).stdout
        failed, hit = map(float, re.search(r"failed=(\S+)% hit=(\S+)%", swept).groups())
        self.assertLess(failed, 15)
        self.assertGreater(hit, 80)

    def test_the_planted_bugs_and_the_harmless_mutants_still_fit_the_source(self):
        self.assertEqual(len({it.source() for it in mutants.planted()}), 15)
        self.assertEqual(set(mutants.harmless()) - {it.name for it in mutants.drawn(1)}, set())

    def test_the_recorded_failures_stay_fixed(self):
        scripts = sorted((Path(__file__).parents[2] / "scenarios/recorded").glob("*.script"))
        self.assertTrue(scripts)
        for script in scripts:
            self.assertRegex(run(RELEASE_SIM, "replay", script, "--schedules", 50).stdout, "^ok trace=", script)

    def test_mutate_catches_a_dropped_guard(self):
        self.assertRegex(run(RELEASE_SIM, "mutate", "--only", "mailbox/shard_writes").stdout, r"caught +guard .*\nok sites=1 ")


if __name__ == "__main__":
    unittest.main()
