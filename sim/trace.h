#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "io/clock.h"

namespace restante::sim {

// Everything that happened in a run, as one hash. Two runs with the same hash went the same way.
class Trace {
 public:
  using Reader = std::function<void(Duration time, std::string_view who, std::string_view what)>;

  explicit Trace(Reader reader) : reader_(std::move(reader)) {}

  void record(Duration time, std::string_view who, std::string_view what);
  // For the reader alone.
  bool has_reader() const { return reader_ != nullptr; }
  void show(Duration time, std::string_view who, std::string_view what) const { reader_(time, who, what); }

  // For what nobody wants to read: payload, and the choice of the next fiber.
  void absorb(std::string_view bytes);
  void absorb(std::uint64_t number);

  static std::uint64_t hash_of(std::string_view bytes);
  std::uint64_t hash() const { return hash_; }

 private:
  Reader reader_;
  std::uint64_t hash_ = 0;
};

}  // namespace restante::sim
