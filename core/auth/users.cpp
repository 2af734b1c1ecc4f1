#include "core/auth/users.h"

#include "core/auth/passwd_file.h"
#include "core/auth/schemes.h"
#include "core/auth/throttle.h"
#include "core/mail/account/account_name.h"
#include "core/mail/account/domains.h"

namespace restante::auth {
namespace {

constexpr char master_separator = '*';
constexpr int max_tries_to_add = 4;
constexpr std::size_t max_remembered_domains = 16'384;

// Empty for what cannot be a name.
Result<std::string> canonical(std::string_view name) {
  const Result<std::string> folded = mail::canonical_account_name(name);
  return failed_with(folded, Errc::invalid) ? "" : folded;
}

}  // namespace

Users::Users(mail::Context& context, Options options)
    : context_(context),
      options_(std::move(options)),
      directory_(context),
      checker_(options_.hash_cost, context.ports().random) {
  if (!options_.passwd_file.empty())
    sources_.push_back(std::make_unique<PasswdFile>(context.ports(), options_.passwd_file, checker_));
}

Result<void> Users::check_sources() {
  TRY(source_of(""));
  return {};
}

Result<Source*> Users::source_of(const std::string& name) {
  for (const auto& source : sources_) {
    if (TRY(source->knows(name))) return source.get();
  }
  return nullptr;
}

Result<bool> Users::has_other_source(const std::string& name) { return TRY(source_of(name)) != nullptr; }

Result<mail::User> Users::find(std::string_view name) {
  const std::string key = TRY(canonical(name));
  return TRY(source_of(key)) != nullptr ? provide_account(key) : directory_.find(key);
}

Result<mail::User> Users::find_recipient(std::string_view address) {
  const std::vector<std::string> names = TRY(mail::Directory::names_for_recipient(address));
  const Result<mail::User> nobody = fail(Errc::not_found, "there is no such user");
  Result<mail::User> user = sources_.empty() ? directory_.first_of(names) : nobody;
  for (const std::string& name : names) {
    if (!sources_.empty() && failed_with(user, Errc::not_found)) user = find(name);
  }
  if (!user || user->name.contains('@') || !address.contains('@')) return user;
  const std::string domain(mail::domain_of(names.front()));
  return options_.master_users.contains(user->name) || (!domain.empty() && TRY(has_accounts(domain, *user)))
             ? nobody
             : user;
}

Result<bool> Users::has_accounts(const std::string& domain, const mail::User& just_read) {
  for (const auto& source : sources_) {
    if (TRY(source->has_names_in(domain))) return true;
  }
  const std::pair key(domain, TRY(directory_.shard_of(just_read.name)));
  if (const auto known = without_accounts_.find(key);
      known != without_accounts_.end() && known->second == just_read.shard_version)
    return false;
  if (TRY(mail::has_accounts(context_, domain))) return true;
  if (without_accounts_.size() >= max_remembered_domains) without_accounts_.clear();
  if (just_read.shard_version != 0) without_accounts_[key] = just_read.shard_version;
  return false;
}

Result<void> Users::check_may_have_password(std::string_view name) {
  const std::string key = TRY(canonical(name));
  if (TRY(has_other_source(key)))
    return fail(Errc::invalid, key + " is a user of " + options_.passwd_file + ": change the password there");
  if (options_.names_all_sources || directory_.find(key).value_or(mail::User()).password_hash != no_password)
    return {};
  return fail(Errc::invalid,
              key +
                  " has come from a passwd-file. Change the password there or, if the user has left "
                  "that file, run this command with the servers' --config");
}

Result<mail::User> Users::provide_account(const std::string& name) {
  for (int tries = 0; tries < max_tries_to_add; ++tries) {
    Result<mail::User> user = directory_.find(name);
    if (failed_with(user, Errc::not_found)) user = directory_.add(name, no_password);
    // It would count again once the name has left its source, which is how a user is locked out.
    if (user && user->password_hash != no_password) (void)directory_.set_password(name, no_password);
    if (!failed_with(user, Errc::exists) && !failed_with(user, Errc::busy)) return user;
  }
  return fail(Errc::unavailable, "the account of " + name + " is being made or purged");
}

Result<Login> Users::log_in(Credentials credentials, const Endpoint& peer, SharedCounts& failures) {
  if (const std::size_t split = credentials.name.rfind(master_separator);
      split != std::string::npos &&
      options_.master_users.contains(TRY(canonical(credentials.name.substr(split + 1))))) {
    credentials.acting_for = credentials.name.substr(0, split);
    credentials.name.erase(0, split + 1);
  }
  const std::string name = TRY(canonical(credentials.name));
  Throttle throttle(failures, peer, name);
  TRY(throttle.admit());
  std::string version = TRY(version_of(name));
  const Result<void> verified = verify({name, origin_of(peer)}, credentials.password);
  TRY(tolerate(Errc::denied, verified));
  TRY(throttle.take_turn(!verified));
  TRY(verified);
  Login login = TRY(authorize(name, credentials));
  login.version = std::move(version);
  return login;
}

Result<std::string> Users::version_of(const std::string& name) {
  Source* source = TRY(source_of(name));
  return source != nullptr ? source->version_of(name) : "";
}

Result<void> Users::verify(const Claimant& claimant, std::string_view password) {
  const std::string& name = claimant.name;
  if (Source* source = TRY(source_of(name))) return source->verify(claimant, password);
  const Result<mail::User> user = directory_.find(name);
  if (user && user->password_hash.empty())
    return fail(Errc::unavailable, "the password of " + name + " has been lost");
  if (user && user->password_hash != no_password)
    return checker_.check(claimant, password, user->password_hash);
  if (failed_with(user, Errc::denied))
    return fail(Errc::unavailable, user.error().message);  // By the store, to us.
  TRY(tolerate(Errc::not_found, user));
  TRY(checker_.take_as_long(claimant));
  return fail(Errc::denied, "there is no such user");
}

Result<Login> Users::authorize(const std::string& name, const Credentials& credentials) {
  const std::string acting_for =
      credentials.acting_for.empty() ? name : TRY(canonical(credentials.acting_for));
  const bool is_master = options_.master_users.contains(name);
  if (acting_for != name && !is_master) return fail(Errc::denied, "only a master user may act for another");
  Result<mail::User> user = find(acting_for);
  if (user) return Login{*std::move(user), is_master, name};
  return fail(failed_with(user, Errc::not_found) ? Errc::denied : Errc::unavailable, user.error().message);
}

}  // namespace restante::auth
