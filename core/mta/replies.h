#pragma once

#include <functional>

#include "core/mta/sessions.h"
#include "core/wire/connection.h"

namespace restante::mta {

// Sends one reply for each request, until the client leaves or `reply_to_next` cannot read one.
inline void reply_to_each(std::unique_ptr<Stream> stream,
                          const std::function<Result<std::string>(StreamReader&)>& reply_to_next) {
  wire::Connection connection(std::move(stream), patience);
  while (!is_cancelled()) {
    const Result<std::string> reply = reply_to_next(connection.input());
    if (!reply || !connection.send(*reply)) break;
  }
  (void)connection.flush();
}

}  // namespace restante::mta
