// Names and their accounts. Addresses are in users_recipients.cpp, and secrets in users_logins.cpp.

#include "core/auth/users.h"

#include "core/auth/secrets/schemes.h"
#include "core/mail/account/account_name.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"

namespace restante::auth {
namespace {

constexpr int max_tries_to_add = 4;

std::unexpected<Error> flaw_of(const Sources::Listed& listed) {
  return fail(Errc::unavailable, listed.source->name() + ": " + listed.profile->flaw);
}

// A rival that makes the same account may have been quicker.
Result<void> furnish(mail::Account account, const mail::Usage& quota,
                     const std::vector<FirstMailbox>& mailboxes) {
  for (const FirstMailbox& it : mailboxes) {
    mail::MailboxEntry model;
    if (!it.use.empty()) model.uses = {it.use};
    TRY(tolerate(Errc::exists, create_mailbox(account, it.name, model)));
    if (it.is_subscribed) TRY(set_subscribed(account, it.name, true));
  }
  return quota == mail::Usage() ? Result<void>() : set_quota(account, quota);
}

}  // namespace

Users::Users(mail::Context& context, Options options)
    : context_(context),
      directory_(context),
      addresses_(context),
      checker_(options.hash_cost, context.ports().random),
      sources_(std::make_shared<Sources>(context.ports(), std::move(options))) {}

void Users::replace_options(Options options) {
  sources_ = std::make_shared<Sources>(context_.ports(), std::move(options));
  replaced_.wake_all();
}

void Users::keep_fresh() {
  while (!is_cancelled()) {
    const std::shared_ptr<Sources> current = sources_;
    (void)with_tasks([&](TaskGroup& tasks) {
      tasks.spawn([&] { current->keep_fresh(); });
      return replaced_.wait_until([&] { return sources_ != current; });
    });
  }
}

Result<std::string> Users::canonical(std::string_view name) {
  const Result<std::string> folded = mail::canonical_account_name(name);
  return failed_with(folded, Errc::invalid) ? "" : folded;
}

Result<std::string> Users::with_default_domain(const std::string& name) {
  if (name.empty() || name.contains('@') || options().master_users.contains(name)) return name;
  const auto header = TRY(addresses_.read_header()).value_or(mail::AddressTable::Header());
  if (!header.default_domain.empty()) return name + '@' + header.default_domain;
  return header.has_losses ? fail(Errc::corrupt, "the default domain may have been lost")
                           : Result<std::string>(name);
}

Result<Users::Identity> Users::identify_exactly(const Question& question) {
  Identity identity{question.name};
  identity.listed = TRY(sources()->find_user(question));
  const Source::Found& profile = identity.listed.profile;
  if (profile && profile->account.empty()) return flaw_of(identity.listed);
  Result<mail::User> user = directory_.find(profile ? profile->account : question.name);
  if (failed_with(user, Errc::denied))
    return fail(Errc::unavailable, user.error().message);  // By the store, to us.
  if (!failed_with(user, Errc::not_found)) identity.stored = TRY(std::move(user));
  return identity;
}

Result<Users::Identity> Users::identify(Question question) {
  Identity identity = TRY(identify_exactly(question));
  if (identity.listed.profile || identity.stored) return identity;
  question.name = TRY(with_default_domain(question.name));
  return question.name == identity.name ? identity : identify_exactly(question);
}

Result<Users::Identity> Users::identify_for_operator(std::string_view name) {
  const std::string key = TRY(canonical(name));
  return identify({key, for_operators, deadline_in(0s)});
}

Result<Sources::Listed> Users::source_of(const std::string& name) {
  return sources()->find_user({name, for_operators, deadline_in(0s)});
}

Result<bool> Users::has_other_source(const std::string& name) {
  return TRY(source_of(name)).source != nullptr;
}

Result<void> Users::check_may_have_password(std::string_view name) {
  const auto [key, listed, stored] = TRY(identify_for_operator(name));
  if (listed.source)
    return fail(Errc::invalid,
                key + " is a user of " + listed.source->name() + ": change the password there");
  if (options().names_all_sources || !stored || stored->password_hash != no_password) return {};
  return fail(Errc::invalid, key +
                                 " has come from a passwd-file or a database. Change the password there or, "
                                 "if the user has left it, run this command with the servers' --config");
}

Result<void> Users::check_may_have_quota(std::string_view name, bool of_bytes, bool of_messages) {
  const Identity identity = TRY(identify_for_operator(name));
  const auto& [source, profile] = identity.listed;
  if (profile && ((of_bytes && profile->quota_bytes) || (of_messages && profile->quota_messages)))
    return fail(Errc::invalid,
                identity.name + " has that limit from " + source->name() + ": change it there");
  return {};
}

Result<mail::User> Users::add(std::string_view name, const std::string& password_hash) {
  TRY(mail::canonical_account_name(name));
  const Identity identity = TRY(identify_for_operator(name));
  if (identity.stored) return fail(Errc::exists, "the user " + identity.stored->name + " exists already");
  TRY(check_domain_of(identity.name));
  TRY(check_is_no_alias(identity.name));
  return make_account(TRY(directory_.stored_name(identity.name)), password_hash);
}

Result<mail::User> Users::find(std::string_view name) {
  const std::string key = TRY(canonical(name));
  return unless_outdated(Errc::not_found, [&](Instant since) -> Result<mail::User> {
    return account_of(TRY(identify({key, for_operators, since})));
  });
}

Result<mail::User> Users::find_account(std::string_view name) {
  Result<mail::User> user = directory_.find(name);
  return failed_with(user, Errc::not_found) ? find(name) : user;
}

Result<KnownUser> Users::look_up(std::string_view name) {
  Result<mail::User> user = directory_.find(name);
  if (failed_with(user, Errc::not_found)) {
    const Identity identity = TRY(identify_for_operator(name));
    if (identity.stored) user = *identity.stored;
    if (const Source::Found& profile = identity.listed.profile; profile && !identity.stored) {
      const mail::Usage usual = TRY(quota_of_domain(profile->account));
      return KnownUser{.name = profile->account,
                       .first_quota = {profile->quota_bytes.value_or(usual.bytes),
                                       profile->quota_messages.value_or(usual.messages)}};
    }
  }
  TRY(user);
  return KnownUser{.name = user->name, .account = user->account, .login = user->login};
}

Result<mail::User> Users::account_of(const Identity& identity) {
  const Source::Found& profile = identity.listed.profile;
  if (!profile && !identity.stored) return fail(Errc::not_found, "there is no such user");
  mail::User user = identity.stored ? *identity.stored : TRY(provide_account(profile->account));
  if (!profile) return user;
  // It would count again once the name has left its source, which is how a user is locked out. An empty one
  // stays, since it tells a restore that the login settings are lost too.
  if (user.password_hash != no_password && !user.password_hash.empty())
    (void)directory_.set_password(user.name, no_password);
  TRY(apply_quota(user, *profile));
  return user;
}

Result<mail::User> Users::provide_account(const std::string& name) {
  for (int tries = 0; tries < max_tries_to_add; ++tries) {
    Result<mail::User> user = make_account(TRY(directory_.stored_name(name)), no_password);
    if (!failed_with(user, Errc::exists) && !failed_with(user, Errc::busy)) return user;
    user = directory_.find(name);
    if (!failed_with(user, Errc::not_found)) return user;
  }
  return fail(Errc::unavailable, "the account of " + name + " is being made or purged");
}

Result<mail::User> Users::make_account(const std::string& name, const std::string& password_hash) {
  const mail::Usage quota = TRY(quota_of_domain(name));
  const std::vector<FirstMailbox> mailboxes = options().first_mailboxes;
  Result<mail::User> user = directory_.add(name, password_hash, [&](const mail::AccountId& id) {
    return furnish({context_, id}, quota, mailboxes);
  });
  // As when a scrub has taken it for a dead command's. That says nothing of the name.
  return failed_with(user, Errc::not_found) ? fail(Errc::busy, user.error().message) : user;
}

Result<mail::Usage> Users::quota_of_domain(const std::string& name) {
  if (!name.contains('@')) return {};
  return TRY(addresses_.find_domain(mail::domain_of(name))).value_or(mail::Domain()).quota;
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
