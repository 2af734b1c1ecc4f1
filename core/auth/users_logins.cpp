#include "core/auth/secrets/app_passwords.h"
#include "core/auth/secrets/schemes.h"
#include "core/auth/throttle.h"
#include "core/auth/users.h"
#include "core/mail/account/account_name.h"

namespace restante::auth {
namespace {

constexpr char master_separator = '*';

std::string version_in(const std::optional<mail::User>& stored) {
  const mail::User user = stored.value_or(mail::User());
  return (user.password_hash == no_password ? "" : user.password_hash) +
         (user.login.is_disabled ? " disabled" : "");
}

// Folding makes one name of two that the provider may have verified for two people.
Result<std::string> name_of_claim(const std::string& claim) {
  Result<std::string> name = mail::canonical_account_name(claim);
  if (failed_with(name, Errc::invalid) || (name && *name != to_lower(claim)))
    return fail(Errc::denied, "the token's name is not as an account would have it");
  return name;
}

}  // namespace

std::string Users::Identity::hash() const {
  if (listed.profile) return listed.profile->hash;
  return stored ? stored->password_hash : "";
}

bool Users::is_trusted(const Endpoint& peer) const {
  return std::ranges::any_of(options().trusted_networks,
                             [&](const Subnet& it) { return it.contains(peer.host); });
}

Result<void> Users::split_off_master(Credentials& credentials) const {
  if (const std::size_t split = credentials.name.rfind(master_separator);
      split != std::string::npos &&
      options().master_users.contains(TRY(canonical(credentials.name.substr(split + 1))))) {
    credentials.acting_for = credentials.name.substr(0, split);
    credentials.name.erase(0, split + 1);
  }
  credentials.name = TRY(canonical(credentials.name));
  return {};
}

// Tokens count apart, or one user's would forgive the guesses at another's password. Those whose clients name
// no user must not slow each other down.
Result<Throttle> Users::throttle_for(const Credentials& credentials, const Endpoint& peer,
                                     FailedLogins& failures) {
  std::string claimed = mail::in_ascii(credentials.name);
  if (credentials.kind == Credentials::Kind::token)
    claimed = "token " +
              (credentials.acting_for.empty() ? credentials.secret : TRY(canonical(credentials.acting_for)));
  return Throttle(context_, failures, origin_of(peer), peer.is_local() || is_trusted(peer), claimed);
}

Result<Login> Users::log_in(Credentials credentials, const Endpoint& peer, const std::string& service,
                            FailedLogins& failures) {
  TRY(split_off_master(credentials));
  Throttle throttle = TRY(throttle_for(credentials, peer, failures));
  TRY(throttle.admit());
  Result<Proof> proven = prove(credentials, peer, service);
  TRY(tolerate(Errc::denied, proven));
  TRY(throttle.take_turn(!proven));
  const Proof proof = TRY(std::move(proven));

  const Identity& identity = proof.identity;
  Login login{.is_master = proof.may_be_master && options().master_users.contains(identity.name),
              .proven = std::move(credentials),
              .service = service,
              .version = identity.listed.profile ? identity.listed.profile->version : "",
              .stored_version = version_in(identity.stored),
              .server_signature = proof.server_signature};
  login.proven.name = identity.name;
  Result<mail::User> user = whom_for(identity, login);
  if (!user)
    return fail(failed_with(user, Errc::not_found) ? Errc::denied : Errc::unavailable, user.error().message);
  login.user = *std::move(user);
  return login;
}

// Errc::not_found for one whom they may not act for.
Result<mail::User> Users::whom_for(const Identity& own, const Login& login) {
  const std::string name = TRY(canonical(login.proven.acting_for));
  if (login.proven.acting_for.empty() || name == own.name) return account_of(own);
  const auto account_name = [](const Identity& it) {
    return mail::in_ascii(it.listed.profile ? it.listed.profile->account : it.name);
  };
  if (mail::in_ascii(name) == account_name(own)) return account_of(own);
  if (login.is_master) return find(name);
  if (account_name(TRY(identify({name, login.service, oldest_cached()}))) == account_name(own))
    return account_of(own);
  return fail(Errc::not_found, "only a master user may act for another");
}

Result<Users::Proof> Users::prove(const Credentials& credentials, const Endpoint& peer,
                                  const std::string& service) {
  const std::string name = credentials.kind == Credentials::Kind::token
                               ? TRY(name_of_claim(TRY(sources()->tokens().name_in(credentials.secret))))
                               : credentials.name;
  // A password is hashed once more only if the source has changed, so a wrong one costs no more than a query.
  std::optional<std::pair<std::string, Error>> refused;
  return unless_outdated(Errc::denied, [&](Instant since) -> Result<Proof> {
    Identity identity = TRY(identify({name, service, since}));
    const Source::Found profile = identity.listed.profile;
    const std::string version = profile ? profile->version + profile->bind_name : "";
    if (refused && refused->first == version) return std::unexpected(refused->second);
    Result<Proof> proof = verify(std::move(identity), credentials, origin_of(peer), since);
    const Result<void> admitted = proof && profile ? profile->admit(peer, service) : without_value(proof);
    if (admitted) return proof;
    return std::unexpected(refused.emplace(version, admitted.error()).second);
  });
}

Result<Users::Proof> Users::verify(Identity identity, const Credentials& credentials,
                                   const std::string& origin, Instant since) {
  const auto& [source, profile] = identity.listed;
  if (profile && !profile->flaw.empty())
    return fail(Errc::unavailable, source->name() + ": " + identity.name + ": " + profile->flaw);
  if (!profile && identity.stored && identity.hash().empty())
    return fail(Errc::unavailable, "the password of " + identity.name + " has been lost");
  const Claimant claimant{identity.name, origin};
  const mail::LoginSettings login = identity.stored ? identity.stored->login : mail::LoginSettings();
  // An account whose user has left its source lets nobody in.
  if (!profile && (!identity.stored || identity.hash() == no_password)) {
    if (credentials.kind == Credentials::Kind::password) TRY(checker_.take_as_long(claimant));
    return fail(Errc::denied, "there is no such user");
  }

  Proof proof{.may_be_master = credentials.kind != Credentials::Kind::token};
  if (credentials.kind == Credentials::Kind::scram) {
    const std::optional<ScramSecret> secret = TRY(
        offload([&, salt = made_up_salt(identity.name)] { return scram_secret_in(identity.hash(), salt); }));
    if (!secret) return fail(Errc::denied, "the stored hash does not allow SCRAM-SHA-256");
    proof.server_signature = TRY(secret->countersign(credentials.auth_message, credentials.secret));
  } else if (credentials.kind == Credentials::Kind::password) {
    proof.may_be_master = !is_app_password(login, credentials.secret);
    if (proof.may_be_master) TRY(verify_password(identity, claimant, credentials.secret, since));
  }
  if (login.is_disabled) return fail(Errc::denied, "the user is disabled");
  proof.identity = std::move(identity);
  return proof;
}

Result<void> Users::verify_password(const Identity& identity, const Claimant& claimant,
                                    const std::string& password, Instant since) {
  const auto& [source, profile] = identity.listed;
  if (!profile || profile->bind_name.empty()) return checker_.check(claimant, password, identity.hash());
  if (!check_password(password)) return fail(Errc::denied, "the password is wrong");
  return source->verify(*profile, password, since);
}

ScramSalt Users::made_up_salt(const std::string& name) const {
  return {std::string(chunks::Address::hash(options().decoy_key + name).view().substr(0, 16))};
}

// With an old salt, a new password would be refused. So the answer is not a cached one.
Result<ScramSalt> Users::scram_salt_of(Credentials credentials, const Endpoint& peer,
                                       const std::string& service, FailedLogins& failures) {
  TRY(split_off_master(credentials));
  TRY(TRY(throttle_for(credentials, peer, failures)).admit());
  const Identity identity = TRY(identify({credentials.name, service, deadline_in(0s)}));
  return scram_salt_in(identity.hash()).value_or(made_up_salt(identity.name));
}

Result<std::string> Users::stored_version_of(const std::string& name) {
  Result<mail::User> user = directory_.find(name);
  TRY(tolerate(Errc::not_found, user));
  return version_in(user ? std::optional(*std::move(user)) : std::nullopt);
}

Result<void> Users::confirm(const Login& login) {
  const Instant since = oldest_cached();
  return without_value(
      verify(TRY(identify_exactly({login.proven.name, login.service, since})), login.proven, "", since));
}

Result<std::string> Users::version_of(const std::string& name, const std::string& service) {
  const Source::Found profile = TRY(sources()->find_user({name, service, oldest_cached(), false})).profile;
  return profile ? profile->version : "";
}

}  // namespace restante::auth
