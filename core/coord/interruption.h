#pragma once

#include "faults/faults.h"
#include "io/result.h"

namespace restante::coord {

// Between two steps of a write: a place where a test program can make it fail, or stop the process.
template <faults::detail::Name name>
Result<void> may_be_interrupted() {
  if (faults::fires<name>()) return fail(Errc::unavailable, "interrupted at a fault point");
  return {};
}

}  // namespace restante::coord
