#pragma once

#include <memory>

#include "core/admin/service.h"

namespace restante::admin {

// Answers one HTTP request, for a Service with a monitor. Without `needs_token` the client has the full role.
void serve(Service& service, bool needs_token, std::unique_ptr<Stream> stream);

}  // namespace restante::admin
