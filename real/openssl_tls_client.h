#pragma once

#include <memory>
#include <string>

#include "io/tls_client.h"

namespace restante::real {

// TLS 1.2 and later. It trusts the certificates in `ca_file` alone, or the system's if that is empty.
// Errc::invalid, naming the file.
Result<std::unique_ptr<TlsClient>> make_tls_client(const std::string& ca_file);

}  // namespace restante::real
