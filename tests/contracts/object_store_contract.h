#pragma once

#include <fmt/core.h>

#include <functional>
#include <random>
#include <string>

#include "io/object_store.h"
#include "tests/support/results.h"

namespace restante {

struct StoreBackend {
  using Body = std::function<Result<void>(ObjectStore&)>;

  std::string name;
  void (*run)(const Body& body);  // Runs `body` in a fiber, and expects it to succeed.
};

inline void PrintTo(const StoreBackend& backend, std::ostream* out) { *out << backend.name; }

// Every test of this fixture runs on each backend in object_store_backends.cpp.
class ObjectStoreContract : public ::testing::TestWithParam<StoreBackend> {
 protected:
  static void with_store(const StoreBackend::Body& body) { GetParam().run(body); }
};

// A store need not start empty: other tests share the Ceph cluster.
inline std::string fresh_namespace() {
  std::random_device source;
  return fmt::format("test-{:08x}{:08x}", source(), source());
}

}  // namespace restante
