#pragma once

#include <functional>

#include "real/machine.h"
#include "tests/support/results.h"

namespace restante {

using RealMain = std::function<Result<void>(real::Machine&)>;

// Runs `body` as the main fiber of `machine`, on the calling thread, and expects it to succeed.
inline void run_real(real::Machine& machine, const RealMain& body) {
  machine.loop().run([&] { EXPECT_OK(body(machine)); });
}

inline void run_real(const RealMain& body) {
  real::WorkerPool pool(2);
  real::Machine machine(pool);
  run_real(machine, body);
}

}  // namespace restante
