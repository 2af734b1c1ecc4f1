#pragma once

#include <memory>
#include <string>

#include "core/transfer/report.h"
#include "core/transfer/source.h"
#include "io/ports.h"
#include "io/tls_client.h"

namespace restante::transfer {

struct RemoteOptions {
  std::string url;       // imap://USER@HOST[:PORT] or imaps://...
  std::string password;  // Of the master user if there is one.
  std::string master_user;
  bool allows_plaintext = false;  // To a host that is not loopback and offers no STARTTLS.
  TlsClient* tls = nullptr;
  // In place of the URL's server and a login: makes a connection that greets with PREAUTH.
  std::function<Result<std::unique_ptr<Stream>>()> connect_logged_in;
};

bool is_imap_url(std::string_view text);
// Connects and logs in. It borrows `ports`, `report` and the TlsClient.
Result<std::unique_ptr<Source>> open_imap_source(const Ports& ports, const RemoteOptions& options,
                                                 Report& report);

}  // namespace restante::transfer
