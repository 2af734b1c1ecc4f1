#pragma once

#include "core/migrate/dovecot/settings.h"

// Dovecot's SQL and LDAP settings in our terms. Errc::invalid, with the reason, for those that have no
// counterpart.
namespace restante::migrate::dovecot {

struct SqlLogins {
  static Result<SqlLogins> of(const Settings& file);

  std::string url;
  std::string password;
  std::string user_query;
  std::string default_scheme;
};

struct LdapLogins {
  static Result<LdapLogins> of(const Settings& file);

  std::vector<std::string> urls;
  bool has_tls = false;
  std::string base;
  std::string bind_dn;
  std::string user_filter;
  std::map<std::string, std::string> attributes;  // By our fields.
  std::string default_scheme;
};

}  // namespace restante::migrate::dovecot
