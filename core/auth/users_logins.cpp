#include "core/auth/schemes.h"
#include "core/auth/throttle.h"
#include "core/auth/users.h"

namespace restante::auth {
namespace {

constexpr char master_separator = '*';

}  // namespace

Result<Login> Users::log_in(Credentials credentials, const Endpoint& peer, const std::string& service,
                            SharedCounts& failures) {
  if (const std::size_t split = credentials.name.rfind(master_separator);
      split != std::string::npos &&
      options_.master_users.contains(TRY(canonical(credentials.name.substr(split + 1))))) {
    credentials.acting_for = credentials.name.substr(0, split);
    credentials.name.erase(0, split + 1);
  }
  const std::string name = TRY(canonical(credentials.name));
  Throttle throttle(failures, peer, name);
  TRY(throttle.admit());
  // A password is hashed once more only if the source has changed, so a wrong one costs no more than a query.
  std::optional<std::pair<std::string, Error>> refused;
  const Result<Sources::Listed> verified =
      unless_outdated(Errc::denied, [&](Instant since) -> Result<Sources::Listed> {
        Sources::Listed listed = TRY(sources_.find_user({name, service, since}));
        const std::string version = listed.profile ? listed.profile->version + listed.profile->bind_name : "";
        if (refused && refused->first == version) return std::unexpected(refused->second);
        Result<void> proven = verify({name, origin_of(peer)}, listed, credentials.password, since);
        if (proven && listed.profile) proven = listed.profile->admit(peer, service);
        if (!proven) refused.emplace(version, proven.error());
        TRY(proven);
        return listed;
      });
  TRY(tolerate(Errc::denied, verified));
  TRY(throttle.take_turn(!verified));
  const Sources::Listed listed = TRY(verified);

  const std::string acting_for =
      credentials.acting_for.empty() ? name : TRY(canonical(credentials.acting_for));
  const bool is_own = acting_for == name || (listed.profile && acting_for == listed.profile->account);
  const bool is_master = options_.master_users.contains(name);
  if (!is_own && !is_master) return fail(Errc::denied, "only a master user may act for another");
  Result<mail::User> user = is_own ? account_of(listed, name) : find(acting_for);
  if (user)
    return Login{*std::move(user), is_master, name, service, listed.profile ? listed.profile->version : ""};
  return fail(failed_with(user, Errc::not_found) ? Errc::denied : Errc::unavailable, user.error().message);
}

Result<void> Users::confirm(const Login& login, std::string_view password) {
  const Instant since = oldest_cached();
  return verify({login.proven_name, ""}, TRY(sources_.find_user({login.proven_name, login.service, since})),
                password, since);
}

Result<std::string> Users::version_of(const std::string& name, const std::string& service) {
  const Source::Found profile = TRY(sources_.find_user({name, service, oldest_cached(), false})).profile;
  return profile ? profile->version : "";
}

Result<void> Users::verify(const Claimant& claimant, const Sources::Listed& listed, std::string_view password,
                           Instant since) {
  if (!listed.profile) return verify_in_store(claimant, password);
  const Profile& profile = *listed.profile;
  if (!profile.flaw.empty()) return fail(Errc::unavailable, listed.source->name() + ": " + profile.flaw);
  if (profile.bind_name.empty()) return checker_.check(claimant, password, profile.hash);
  if (!check_password(password)) return fail(Errc::denied, "the password is wrong");
  return listed.source->verify(profile, password, since);
}

Result<void> Users::verify_in_store(const Claimant& claimant, std::string_view password) {
  const Result<mail::User> user = directory_.find(claimant.name);
  if (user && user->password_hash.empty())
    return fail(Errc::unavailable, "the password of " + claimant.name + " has been lost");
  if (user && user->password_hash != no_password)
    return checker_.check(claimant, password, user->password_hash);
  if (failed_with(user, Errc::denied))
    return fail(Errc::unavailable, user.error().message);  // By the store, to us.
  TRY(tolerate(Errc::not_found, user));
  TRY(checker_.take_as_long(claimant));
  return fail(Errc::denied, "there is no such user");
}

}  // namespace restante::auth
