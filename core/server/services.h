#pragma once

#include "core/admin/service.h"
#include "core/delivery/service.h"
#include "core/server/server.h"

namespace restante::server {

// With a server's settings, for that server or for a command. Each borrows all three arguments.
access::Service access_service(const Config& config, mail::Context& context, auth::Users& users);
delivery::Service deliveries(const Config& config, mail::Context& context, auth::Users& users);
admin::Service administration(const Config& config, mail::Context& context, auth::Users& users);

}  // namespace restante::server
