#pragma once

#include <memory>

#include "core/access/service.h"
#include "core/delivery/service.h"
#include "io/network.h"

// What an MTA asks of a mail store beside LMTP. Each speaks until the client leaves. They check passwords and
// reveal names, so the caller lets only trusted clients in.
namespace restante::mta {

// An MTA takes a connection that has been closed for a failure, and closes those itself that it does not
// need.
inline constexpr Duration patience = 24h;

void serve_auth(const access::Service& service, std::unique_ptr<Stream> stream);  // Dovecot's protocol.
void serve_policy(const delivery::Service& service,
                  std::unique_ptr<Stream> stream);  // Postfix's, for quotas.
void serve_lookup(const delivery::Service& service, std::unique_ptr<Stream> stream);  // socketmap.

}  // namespace restante::mta
