#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/user_databases.h"
#include "real/databases/transport.h"

namespace restante::real {

struct LdapOptions {
  std::vector<std::string> urls;  // Tried in order.
  Transport transport;
  std::string bind_dn;  // For searches. Empty is anonymous.
  std::string password;
  std::string base;
  std::size_t connections = 4;  // For searches, and as many for binds.
};

// Connects only when it is asked something. Errc::invalid for a bad URL.
Result<std::unique_ptr<Ldap>> open_ldap(const LdapOptions& options);

}  // namespace restante::real
