#pragma once

#include <cstdint>
#include <memory>

#include "core/auth/passwords.h"
#include "core/mail/context.h"
#include "io/network.h"

namespace restante::imap {

struct Service {
  mail::Context& mail;
  auth::Authenticator& authenticator;
  std::uint64_t max_message_bytes = 0;
  bool allow_remote_plaintext = false;  // Else only loopback and Unix sockets may send a password.
};

// Speaks IMAP until the client leaves or the fiber is cancelled.
void serve(const Service& service, std::unique_ptr<Stream> stream);

}  // namespace restante::imap
