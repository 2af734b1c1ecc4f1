#pragma once

#include "core/admin/service.h"
#include "core/server/server.h"

namespace restante::server {

// The admin API with a server's settings, for that server or for a command. It borrows all three.
admin::Service administration(const Config& config, mail::Context& context, auth::Users& users);

}  // namespace restante::server
