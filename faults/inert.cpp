#include "faults/faults.h"

namespace restante::faults::detail {

bool declare(const char* /*name*/, Kind /*kind*/) noexcept { return false; }

bool fires(const char* /*name*/) { return false; }

void reach(const char* /*name*/) {}

}  // namespace restante::faults::detail
