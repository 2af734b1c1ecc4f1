#pragma once

#include <string>
#include <string_view>

#include "io/network.h"

namespace restante::transfer::remote {

// An account on an IMAP server, after RFC 5092.
struct Url {
  // No error repeats any of `text`, since that may hold a password.
  static Result<Url> parse(std::string_view text);

  Endpoint address() const;  // To connect to.
  std::string text() const;
  std::string of_folder(std::string_view name) const;  // In printable ASCII.

  bool is_imaps = false;
  std::string user;
  Endpoint server;
};

}  // namespace restante::transfer::remote
