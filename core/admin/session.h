#pragma once

#include <memory>

#include "io/network.h"

namespace restante::admin {

// Answers one HTTP request. /healthz says that the server's loop runs. It does not ask the store, since
// restarting a server cures no outage of that.
void serve(std::unique_ptr<Stream> stream);

}  // namespace restante::admin
