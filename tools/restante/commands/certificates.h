#pragma once

#include "real/openssl_tls.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

// All sides of a server's TLS.
class Certificates : Pinned {
 public:
  Result<void> load_into(Settings& settings);     // The settings borrow them from then on.
  Result<void> reload(const Settings& settings);  // From any thread.

 private:
  real::OpensslTls own_;
  real::OpensslTls for_mta_;
  std::unique_ptr<TlsClient> for_relay_;
};

}  // namespace restante::program
