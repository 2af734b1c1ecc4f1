#pragma once

#include <map>

#include "io/user_databases.h"
#include "sim/world.h"

namespace restante::scenarios {

// A site's users, as an SQL database and as an LDAP directory. Whatever the query, its first value is a name.
class SimulatedUsers final : public Sql, public Ldap {
 public:
  enum class Health : std::uint8_t { well, slow, refusing, hanging };

  explicit SimulatedUsers(sim::World& world) : world_(world) {}

  void set_health(Health health);
  std::map<std::string, std::string>& passwords() { return passwords_; }  // By name.

  Result<std::vector<Row>> query(const Statement& statement, Instant deadline) override;
  Result<std::vector<Entry>> search(const Statement& filter, const std::vector<std::string>& attributes,
                                    Instant deadline) override;
  Result<void> bind(const std::string& dn, const std::string& password, Instant deadline) override;

 private:
  // It is read halfway, so an answer can be outdated when it arrives.
  Result<std::optional<std::string>> password_of(const std::string& name, Instant deadline);
  Result<void> travel(Instant deadline);

  sim::World& world_;
  Health health_ = Health::well;
  std::map<std::string, std::string> passwords_;
};

}  // namespace restante::scenarios
