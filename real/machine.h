#pragma once

#include <array>
#include <cstdint>

#include "io/ports.h"
#include "real/loop.h"
#include "real/posix_disk.h"
#include "real/posix_network.h"
#include "real/posix_programs.h"
#include "real/stderr_log.h"

namespace restante::real {

class KernelRandom final : public Random {
 public:
  std::uint64_t next() override;

 private:
  std::array<std::uint64_t, 32> drawn_{};  // As much as one getentropy() gives.
  std::size_t left_ = 0;
};

// One loop with the production ports on it.
class Machine : Pinned {
 public:
  explicit Machine(WorkerPool& pool);

  Loop& loop() { return loop_; }
  PosixNetwork& network() { return network_; }
  const Ports& ports() const { return ports_; }

 private:
  Loop loop_;
  KernelRandom random_;
  PosixDisk disk_;
  PosixNetwork network_;
  PosixPrograms programs_;
  StderrLog log_;
  Ports ports_;
};

}  // namespace restante::real
