#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include "io/result.h"

namespace restante::real {

// "WHAT: the system's text", under the nearest code.
std::unexpected<Error> system_failure(std::string_view what, int number = errno);

// Repeats a system call that a signal interrupted.
auto uninterrupted(const auto& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  // Takes the result of a call that has just returned a descriptor, or -1 and set errno.
  static Result<Descriptor> checked(int number, std::string_view what);

  int get() const { return number_; }

 private:
  int number_;
};

// Files and directories are for the server's user alone.
Result<Descriptor> open_path(const std::string& path, int flags);

Result<void> write_all(const Descriptor& file, std::string_view bytes, std::string_view what);

}  // namespace restante::real
