"""Plants violations, to show that the layering and symbol checks can fail."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECKS = Path(__file__).resolve().parents[2] / "tools/checks"


class CheckTest(unittest.TestCase):
    script: str

    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def place(self, name: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def check(self) -> tuple[int, str]:
        done = subprocess.run([sys.executable, "-B", CHECKS / self.script, self.root], capture_output=True, text=True)
        self.assertEqual(done.stderr, "")
        return done.returncode, done.stdout

    def assert_passes(self) -> None:
        self.assertEqual(self.check(), (0, ""))

    def assert_fails(self, *complaints: str) -> None:
        status, output = self.check()
        self.assertEqual(status, 1)
        for complaint in complaints:
            self.assertIn(complaint, output)


class Layering(CheckTest):
    script = "layering.py"

    def test_includes_of_lower_layers_pass(self) -> None:
        self.place("core/mail/a.cpp").write_text(
            '#include <map>\n#include "core/codec/a.h"\n#include "core/mail/a.h"\n#include "faults/faults.h"\n'
        )
        self.place("core/admin/a.cpp").write_text('#include "core/access/a.h"\n#include "core/admin/a.h"\n')
        self.place("core/server/a.cpp").write_text('#include "core/imap/a.h"\n#include "core/admin/a.h"\n')
        self.place("real/a.cpp").write_text('#include <unistd.h>\n#include "io/disk.h"\n')
        self.place("io/a.cpp").write_text('#include "io/fiber.h"\n')
        self.assert_passes()

    def test_each_forbidden_include_is_named(self) -> None:
        planted = {
            "io/a.h": '"faults/faults.h"',
            "faults/a.h": '"io/result.h"',
            "core/codec/upward.h": '"core/mail/a.h"',
            "core/codec/relative.h": '"../mail/control.h"',
            "core/mail/control.h": '"faults/control.h"',
            "core/mail/angled.h": "<real/loop.h>",
            "core/mail/hashed.h": "<unordered_map>",
            "core/mail/thread.h": "<thread>",
            "core/mail/posix.h": "<unistd.h>",
            "core/mail/socket.h": "<sys/socket.h>",
            "core/admin/front_end.h": '"core/imap/session/syntax.h"',
            "core/lmtp/front_end.h": '"core/imap/service.h"',
            "core/access/front_end.h": '"core/imap/service.h"',
            "sim/a.h": '"core/mail/a.h"',
            "real/a.h": '"sim/world.h"',
            "scenarios/a.h": '"real/loop.h"',
            "tools/restante/a.h": '"sim/world.h"',
            "tools/restante/b.h": '"faults/control.h"',
            "examples/a/a.cpp": '"core/mail/a.h"',
            "tests/io/a.cpp": '"io/fiber.h"',
        }
        for name, header in planted.items():
            self.place(name).write_text(f"#include {header}\n")
        self.assert_fails(*(f"{name}:1: " for name in planted))

    def test_an_unlisted_part_fails(self) -> None:
        self.place("core/extras/a.h").touch()
        self.assert_fails("core/extras: not in the list")


class Symbols(CheckTest):
    script = "symbols.py"

    def compile(self, output: Path, code: str, *flags: str) -> None:
        subprocess.run(["g++", "-xc++", "-", "-o", output, *flags], input=code, text=True, check=True)

    def build_core(self, code: str = "int* make() { return new int; }", part: str = "mail") -> None:
        self.compile(self.place("a.o"), code, "-c")
        subprocess.run(["ar", "rc", self.place(f"core/{part}/librestante_core_{part}.a"), self.place("a.o")], check=True)

    def build_program(self, code: str = "", *flags: str) -> None:
        self.compile(self.place("bin/restante"), code + "\nint main() {}", *flags)

    def test_pure_code_passes(self) -> None:
        self.build_core('#include <string>\nstd::string twice(const std::string& s) { return s + s.at(1); }')
        self.build_program()
        self.assert_passes()

    def test_an_empty_build_fails(self) -> None:
        self.assert_fails("no librestante_core_", "restante: missing")

    def test_system_calls_threads_clocks_and_randomness_are_named(self) -> None:
        self.build_core(
            """
            #include <unistd.h>
            #include <chrono>
            #include <random>
            #include <thread>
            void impure(std::thread& thread) {
              fsync(1);
              thread.join();
              std::chrono::steady_clock::now();
              std::random_device()();
            }"""
        )
        self.build_program()
        self.assert_fails("fsync", "std::thread::join", "steady_clock::now", "std::random_device")

    def test_only_a_front_end_is_named_for_going_round_access(self) -> None:
        code = "namespace restante::mail { void expunge(); } void command() { restante::mail::expunge(); }"
        self.build_program()
        self.build_core(code, "access")
        self.assert_passes()
        self.build_core(code, "imap")
        self.assert_fails("a front end must not use restante::mail::expunge")

    def test_test_code_in_the_program_is_named(self) -> None:
        self.build_core()
        self.build_program(
            """
            namespace restante::sim { void world() {} }
            namespace restante::scenarios { void crash() {} }
            namespace restante::faults { struct Arming { Arming(); }; Arming::Arming() {} }
            extern "C" void fiu_planted() {}""",
            "-Wl,--no-as-needed",
            "-lfiu",
        )
        self.assert_fails("sim::world", "scenarios::crash", "faults::Arming", "fiu_planted", "links libfiu")


if __name__ == "__main__":
    unittest.main()
