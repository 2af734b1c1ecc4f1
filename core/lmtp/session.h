#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/auth/users.h"
#include "core/mail/context.h"
#include "core/metrics/meters.h"
#include "io/network.h"

namespace restante::lmtp {

struct Service {
  mail::Context& mail;
  auth::Users& users;
  std::string hostname;
  std::uint64_t max_message_bytes = 0;
  metrics::Meters* meters = nullptr;
};

// Speaks LMTP (RFC 2033) until the client leaves. Cancelled, it first answers a message that it has in full.
void serve(const Service& service, std::unique_ptr<Stream> stream);

}  // namespace restante::lmtp
