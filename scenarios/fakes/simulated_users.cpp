#include "scenarios/fakes/simulated_users.h"

#include <array>

#include "io/scheduler.h"

namespace restante::scenarios {

void SimulatedUsers::set_health(Health health) {
  constexpr std::array names{"well", "slow", "refusing", "hanging"};
  world_.note("users", "the database is {}", names.at(std::to_underlying(health)));
  health_ = health;
}

Result<void> SimulatedUsers::travel(Instant deadline) {
  if (health_ == Health::refusing) return fail(Errc::unavailable, "the connection is refused");
  const Duration left = std::max<Duration>(deadline - deadline_in(0s), 0s);
  const Duration longest = health_ == Health::slow ? Duration(3s) : Duration(1ms);
  const Duration delay = health_ == Health::hanging ? left : world_.chance().between(10us, longest);
  TRY(sleep_for(std::min(delay, left)));
  return delay < left ? Result<void>() : fail(Errc::unavailable, "no answer has come in time");
}

Result<std::optional<std::string>> SimulatedUsers::password_of(const std::string& name, Instant deadline) {
  TRY(travel(deadline));
  std::optional<std::string> password;
  if (passwords_.contains(name)) password = passwords_.at(name);
  TRY(travel(deadline));
  return password;
}

Result<std::vector<Sql::Row>> SimulatedUsers::query(const Statement& statement, Instant deadline) {
  const std::optional<std::string> password = TRY(password_of(statement.values.at(0), deadline));
  return password ? std::vector{Row{{"password", "{PLAIN}" + *password}}} : std::vector<Row>();
}

Result<std::vector<Ldap::Entry>> SimulatedUsers::search(const Statement& filter,
                                                        const std::vector<std::string>& /*attributes*/,
                                                        Instant deadline) {
  const std::string& name = filter.values.at(0);
  return TRY(password_of(name, deadline)) ? std::vector{Entry{name}} : std::vector<Entry>();
}

Result<void> SimulatedUsers::bind(const std::string& dn, const std::string& password, Instant deadline) {
  return TRY(password_of(dn, deadline)) == password ? Result<void>()
                                                    : fail(Errc::denied, "the password is wrong");
}

}  // namespace restante::scenarios
