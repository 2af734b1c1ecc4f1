#pragma once

#include <functional>
#include <string>

#include "io/ports.h"
#include "tests/support/results.h"

namespace restante {

// The simulated or the real ports of one machine.
struct Side {
  // `directory` is empty, and the test's own.
  using Body = std::function<Result<void>(const Ports& ports, const std::string& directory)>;

  std::string name;
  void (*run)(const Body& body);  // Runs `body` in a fiber, once or more, and expects it to succeed.
};

inline void PrintTo(const Side& side, std::ostream* out) { *out << side.name; }

class BothSides : public ::testing::TestWithParam<Side> {
 protected:
  static void with_ports(const Side::Body& body) { GetParam().run(body); }
};

class DiskContract : public BothSides {};
class KvContract : public BothSides {};
class NetworkContract : public BothSides {};
class ProgramsContract : public BothSides {};

}  // namespace restante
