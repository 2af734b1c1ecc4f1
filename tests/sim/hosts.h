#pragma once

#include <string>

#include "tests/support/simulate.h"

namespace restante::sim {

// Runs `main` in a new process to its end. Errc::cancelled if it is killed.
inline Result<void> run_on(Host& host, const World::Main& main) {
  Process& process = host.start("helper", main);
  TRY(process.wait_for_end());
  return process.result().value_or(fail(Errc::cancelled, "killed"));
}

inline Result<void> apply_on(Host& host, const DiskBatch& batch) {
  return run_on(host, [&](Process& process) { return process.ports().disk.apply(batch); });
}

// A look behind the Disk port, which no fault can disturb.
inline std::string content(Host& host, std::string_view path) {
  const auto file = host.file_system().find_file(path);
  return file ? (*file)->bytes : "missing";
}

}  // namespace restante::sim
