#pragma once

#include <string>

#include "core/admin/service.h"

namespace restante::admin {

// One HTML document that loads nothing and has no script, for a Service with a monitor. A part that the store
// cannot tell says so, and the others stand.
std::string status_page(Service& service);

}  // namespace restante::admin
