// Names and their accounts. Addresses are in users_recipients.cpp, and passwords in users_logins.cpp.

#include "core/auth/users.h"

#include "core/auth/schemes.h"
#include "core/mail/account/account_name.h"
#include "core/mail/account/settings.h"

namespace restante::auth {
namespace {

constexpr int max_tries_to_add = 4;
constexpr const char* for_operators = "admin";  // As a service.

}  // namespace

Users::Users(mail::Context& context, Options options)
    : context_(context),
      options_(std::move(options)),
      directory_(context),
      checker_(options_.hash_cost, context.ports().random),
      sources_(context.ports(), options_) {}

Result<std::string> Users::canonical(std::string_view name) {
  const Result<std::string> folded = mail::canonical_account_name(name);
  return failed_with(folded, Errc::invalid) ? "" : folded;
}

Result<bool> Users::has_other_source(const std::string& name) {
  return TRY(sources_.find_user({name, for_operators, deadline_in(0s)})).source != nullptr;
}

Result<void> Users::check_may_have_password(std::string_view name) {
  const std::string key = TRY(canonical(name));
  if (const Source* source = TRY(sources_.find_user({key, for_operators, deadline_in(0s)})).source)
    return fail(Errc::invalid, key + " is a user of " + source->name() + ": change the password there");
  if (options_.names_all_sources || directory_.find(key).value_or(mail::User()).password_hash != no_password)
    return {};
  return fail(Errc::invalid, key +
                                 " has come from a passwd-file or a database. Change the password there or, "
                                 "if the user has left it, run this command with the servers' --config");
}

Result<void> Users::check_may_have_quota(std::string_view name, bool of_bytes, bool of_messages) {
  const std::string key = TRY(canonical(name));
  const auto [source, profile] = TRY(sources_.find_user({key, for_operators, deadline_in(0s)}));
  if (profile && ((of_bytes && profile->quota_bytes) || (of_messages && profile->quota_messages)))
    return fail(Errc::invalid, key + " has that limit from " + source->name() + ": change it there");
  return {};
}

Result<mail::User> Users::find(std::string_view name) {
  const std::string key = TRY(canonical(name));
  return unless_outdated(Errc::not_found, [&](Instant since) -> Result<mail::User> {
    return account_of(TRY(sources_.find_user({key, for_operators, since})), key);
  });
}

Result<mail::User> Users::find_account(std::string_view name) {
  Result<mail::User> user = directory_.find(name);
  return failed_with(user, Errc::not_found) && !sources_.empty() ? find(name) : user;
}

Result<KnownUser> Users::look_up(std::string_view name) {
  Result<mail::User> user = directory_.find(name);
  if (failed_with(user, Errc::not_found)) {
    const auto [source, profile] =
        TRY(sources_.find_user({TRY(canonical(name)), for_operators, deadline_in(0s)}));
    if (profile && profile->account.empty())
      return fail(Errc::unavailable, source->name() + ": " + profile->flaw);
    if (profile) user = directory_.find(profile->account);
    if (profile && failed_with(user, Errc::not_found))
      return KnownUser{
          .name = profile->account,
          .first_quota = {profile->quota_bytes.value_or(0), profile->quota_messages.value_or(0)}};
  }
  TRY(user);
  return KnownUser{user->name, user->account};
}

Result<mail::User> Users::account_of(const Sources::Listed& listed, const std::string& name) {
  if (!listed.profile) return directory_.find(name);
  if (listed.profile->account.empty())
    return fail(Errc::unavailable, listed.source->name() + ": " + listed.profile->flaw);
  mail::User user = TRY(provide_account(*listed.profile));
  TRY(apply_quota(user, *listed.profile));
  return user;
}

Result<mail::User> Users::provide_account(const Profile& profile) {
  const std::string& name = profile.account;
  for (int tries = 0; tries < max_tries_to_add; ++tries) {
    Result<mail::User> user = directory_.find(name);
    if (failed_with(user, Errc::not_found)) user = directory_.add(name, no_password);
    // It would count again once the name has left its source, which is how a user is locked out.
    if (user && user->password_hash != no_password) (void)directory_.set_password(name, no_password);
    if (!failed_with(user, Errc::exists) && !failed_with(user, Errc::busy)) return user;
  }
  return fail(Errc::unavailable, "the account of " + name + " is being made or purged");
}

// The account keeps a copy, since a write checks the quota in the same step in which it reserves room.
Result<void> Users::apply_quota(const mail::User& user, const Profile& profile) {
  if (!profile.quota_bytes && !profile.quota_messages) return {};
  mail::Account account(context_, user.account);
  const Result<mail::AccountHeader> header = account.recall_header();
  context_.note_if_damaged(user.account, header);
  if (!header) return fail(Errc::unavailable, header.error().message);
  const mail::Usage wanted{profile.quota_bytes.value_or(header->quota.bytes),
                           profile.quota_messages.value_or(header->quota.messages)};
  // Its user must still be able to log in and make room.
  return wanted == header->quota ? Result<void>() : tolerate(Errc::no_space, set_quota(account, wanted));
}

}  // namespace restante::auth
