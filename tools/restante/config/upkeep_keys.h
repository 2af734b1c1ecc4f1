#pragma once

#include "core/server/server.h"
#include "tools/restante/config/setters.h"

namespace restante::program {

Keys upkeep_keys_of(server::Config& server);  // The sections [[retention]] and [quota].

}  // namespace restante::program
