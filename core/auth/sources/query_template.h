#pragma once

#include <string>
#include <vector>

#include "io/user_databases.h"

namespace restante::auth {

// A query or a filter with the placeholders :user, :local, :domain and :service.
class QueryTemplate {
 public:
  enum class Language : std::uint8_t { sql, ldap };

  static Result<QueryTemplate> parse(std::string_view text, Language language);  // Errc::invalid.

  bool empty() const { return pieces_.empty(); }
  bool tells_services_apart() const;
  // `name` is "local@domain", "local", or "@domain" where only a domain is asked for.
  Statement for_name(std::string_view name, std::string_view service) const;

 private:
  std::vector<std::string> pieces_;
  std::vector<std::size_t> holes_;  // Which placeholder stands behind each piece but the last.
};

}  // namespace restante::auth
