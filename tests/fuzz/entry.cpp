#include <fmt/core.h>

#include <cstdlib>

#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  static const char* const name = std::getenv("RESTANTE_FUZZ_TARGET");
  INVARIANT(name != nullptr);
  const restante::Result<void> kept = restante::fuzz::targets().at(name)({data, size});
  if (!kept) fmt::print(stderr, "{}\n", kept.error().message);
  INVARIANT(kept.has_value());
  return 0;
}
