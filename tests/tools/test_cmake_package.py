"""Builds other people's programs against the installed libraries."""

import re
import unittest
from pathlib import Path

from installing import ROOT, InstallingTest, run

REAL_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(writer LANGUAGES CXX)
find_package(Restante REQUIRED COMPONENTS real)
add_executable(writer writer.cpp)
target_link_libraries(writer PRIVATE Restante::real Restante::faults_inert)
"""
REAL_PROGRAM = """
#include "faults/faults.h"
int main(int, char** argv) {
  using namespace restante;
  real::WorkerPool pool(1);
  real::Machine machine(pool);
  Result<void> done;
  machine.loop().run([&] { done = machine.ports().disk.apply(DiskBatch().create(argv[1], "written")); });
  return done && !faults::fires<"point">() ? 0 : 1;
}
"""


class CmakePackage(InstallingTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.install("libraries")
        cls.prefix = cls.prefix.rename(cls.scratch / "moved")

    def build(self, source: Path) -> Path:
        build = self.scratch / f"build-{source.name}"
        run("cmake", "-S", source, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assertNotIn(f"{ROOT}/", (build / "build.ninja").read_text())
        run("cmake", "--build", build)
        return build / source.name

    def test_the_example_finds_each_missing_sync(self) -> None:
        program = self.build(self.prefix / "share/doc/restante/examples/power_cuts")
        output = run(program)
        self.assertRegex(
            output,
            r"\Awithout the file's sync: seed \d+ fails: saved \d+, but found .*\n"
            r"without the directory's sync: seed \d+ fails: saved \d+, but found .*\n"
            r"with both: 1000 seeds pass\n",
        )
        self.assertEqual(*(re.findall("with.*", text) for text in (output, run(program))))

    def test_every_header_compiles_and_the_real_ports_write_a_file(self) -> None:
        include = self.prefix / "include/restante"
        headers = "".join(f'#include "{it.relative_to(include)}"\n' for it in sorted(include.rglob("*.h")))
        source = self.scratch / "writer"
        source.mkdir()
        (source / "CMakeLists.txt").write_text(REAL_PROJECT)
        (source / "writer.cpp").write_text(headers + REAL_PROGRAM)
        run(self.build(source), source / "file")
        self.assertEqual((source / "file").read_text(), "written")


if __name__ == "__main__":
    unittest.main()
