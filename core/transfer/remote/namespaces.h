#pragma once

#include "core/transfer/remote/session.h"

namespace restante::transfer::remote {

struct Namespace {
  enum class Kind : std::uint8_t { personal, other_users, shared };  // As RFC 2342 orders and calls them.

  std::string prefix;
  Kind kind = Kind::personal;
  char separator = '\0';
};

// One personal one without a prefix, if the server does not tell.
Result<std::vector<Namespace>> list_namespaces(Session& session);
Result<char> read_separator(Response& response);

}  // namespace restante::transfer::remote
