#pragma once

#include <string>

#include "core/admin/html.h"
#include "core/admin/service.h"

namespace restante::admin {

struct Status {
  std::string title;
  Html heading;
  Html cards;
};

// For a Service with a monitor. A part that the store cannot tell says so, and the others stand.
Status read_status(Service& service);
std::string status_page(Service& service, bool has_console);  // As a document of its own.

}  // namespace restante::admin
