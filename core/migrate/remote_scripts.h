#pragma once

#include "core/mail/account/scripts.h"
#include "core/transfer/remote/imap_source.h"
#include "core/transfer/remote/url.h"

namespace restante::migrate {

// Over ManageSieve, as the master user of `options`. `url` has the user, and that protocol's port.
Result<mail::Scripts> read_remote_scripts(Network& network, const transfer::remote::Url& url,
                                          const transfer::RemoteOptions& options);

}  // namespace restante::migrate
