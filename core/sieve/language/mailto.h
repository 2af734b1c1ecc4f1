#pragma once

#include <optional>

#include "core/sieve/addresses.h"

namespace restante::sieve {

// What a notification takes from a URI of RFC 6068. It ignores all other fields.
struct Mailto {
  static Result<Mailto> parse(std::string_view uri);  // Errc::invalid

  std::vector<Address> to;
  std::vector<Address> cc;
  std::optional<std::string> subject;
  std::optional<std::string> body;
};

}  // namespace restante::sieve
