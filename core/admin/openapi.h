#pragma once

#include "core/admin/shape.h"

namespace restante::admin {

// All operations, as an OpenAPI 3.1 document.
Json openapi(std::string_view version);

}  // namespace restante::admin
