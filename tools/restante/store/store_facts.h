#pragma once

#include "core/admin/options.h"
#include "io/ports.h"

namespace restante::program {

// For the server that owns the store in `directory`.
Result<admin::StoreFacts> describe_embedded(const Ports& ports, const std::string& directory);

}  // namespace restante::program
