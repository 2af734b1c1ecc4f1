// Puts a piece of storage code, a counter in a file, under simulated power cuts. Without either of its
// two syncs some seed breaks it, and with both none does.

#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "io/disk.h"
#include "sim/host.h"
#include "sim/process.h"
#include "sim/world.h"

using namespace restante;

namespace {

// The code under test knows only the Disk port, so it runs unchanged on a real disk.

struct Syncs {
  bool file = true;
  bool directory = true;
};

// Promises that once it succeeds, no power cut brings an earlier value back.
Result<void> save(Disk& disk, std::uint64_t value, Syncs syncs) {
  const std::string text = std::to_string(value);
  DiskBatch batch;
  batch.remove("/counter.new").create("/counter.new", text);
  if (syncs.file) batch.sync_file("/counter.new");
  batch.rename("/counter.new", "/counter");
  if (syncs.directory) batch.sync_directory("/");
  return disk.apply(batch);
}

Result<std::string> load(Disk& disk) {
  Result<std::string> text = disk.read_one({.path = "/counter", .length = 20});
  return failed_with(text, Errc::not_found) ? "0" : text;
}

// One run: count upwards, cut the power at a moment that the seed picks, and look at what is left.
Result<void> run(std::uint64_t seed, Syncs syncs) {
  std::uint64_t saved = 0;
  sim::World world({.seed = seed});
  sim::Host& host = world.add_host("server");

  const auto count = [&](sim::Process& self) -> Result<void> {
    for (;; ++saved) TRY(save(self.ports().disk, saved + 1, syncs));
  };
  const auto check = [&](sim::Process& self) -> Result<void> {
    const std::string found = TRY(load(self.ports().disk));
    // The save that was under way may have landed too.
    if (found == std::to_string(saved) || found == std::to_string(saved + 1)) return {};
    return fail(Errc::corrupt, fmt::format("saved {}, but found {:?}", saved, found));
  };

  return world.run([&](sim::Process&) -> Result<void> {
    host.start("count", count);
    TRY(sleep_for(world.workload().between(0ms, 50ms)));
    host.power_cut();
    sim::Process& checker = host.start("check", check);
    TRY(checker.wait_for_end());
    return *checker.result();
  });
}

bool survives(const char* name, Syncs syncs) {
  constexpr std::uint64_t seeds = 1000;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    if (const Result<void> result = run(seed, syncs); !result) {
      fmt::print("{}: seed {} fails: {}\n", name, seed, result.error().message);
      return false;
    }
  }
  fmt::print("{}: {} seeds pass\n", name, seeds);
  return true;
}

}  // namespace

int main() {
  const bool is_as_expected = !survives("without the file's sync", {.file = false}) &&
                              !survives("without the directory's sync", {.directory = false}) &&
                              survives("with both", {});
  return is_as_expected ? 0 : 1;
}
