#pragma once

#include <string>

#include "io/network.h"

namespace restante::real {

// Passwords and hashes cross a network only under TLS, to a server whose certificate has been checked.
struct Transport {
  bool needs_tls(const std::string& host) const {
    return !ca_file.empty() || (!allows_plaintext && host != "localhost" && !Endpoint{host}.is_local());
  }
  std::string trusted_file() const {
    return ca_file.empty() ? "/etc/ssl/certs/ca-certificates.crt" : ca_file;
  }

  bool allows_plaintext = false;
  std::string ca_file;  // In place of the system's. With it, TLS is used on this machine too.
};

}  // namespace restante::real
