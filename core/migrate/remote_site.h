#pragma once

#include "core/migrate/old_site.h"

namespace restante::migrate {

struct RemoteSiteOptions {
  transfer::RemoteOptions imap;     // Its URL names no user.
  std::uint16_t sieve_port = 4190;  // 0 if the site has no scripts.
};

// A server on another machine, through a master user. It tells no names, passwords, groups or UIDLs.
Result<std::unique_ptr<OldSite>> open_remote_site(Network& network, RemoteSiteOptions options);

}  // namespace restante::migrate
