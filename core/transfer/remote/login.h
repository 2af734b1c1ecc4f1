#pragma once

#include <memory>

#include "core/transfer/remote/client.h"
#include "core/transfer/remote/imap_source.h"
#include "core/transfer/remote/url.h"

namespace restante::transfer::remote {

// Connects, secures the connection and logs in.
//   Errc::denied  The certificate or the password is refused, or the password would be exposed.
Result<std::unique_ptr<Client>> log_in(Network& network, const Url& url, const RemoteOptions& options);

}  // namespace restante::transfer::remote
