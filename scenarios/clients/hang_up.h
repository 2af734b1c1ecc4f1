#pragma once

#include "core/wire/connection.h"

namespace restante::scenarios {

// Whether the server has closed the connection, or has begun to say `farewell`. It does not wait.
inline bool has_hung_up(wire::Connection& connection, std::string_view farewell, Duration patience) {
  connection.set_patience(0s);
  const Result<std::string_view> unread = connection.input().peek();
  connection.set_patience(patience);
  return unread ? unread->contains(farewell) : !failed_with(unread, Errc::timed_out);
}

}  // namespace restante::scenarios
