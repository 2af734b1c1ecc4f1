#include <deque>

#include "core/auth/users.h"
#include "core/mail/account/domains.h"

namespace restante::auth {
namespace {

constexpr const char* for_mail = "lmtp";  // As a service.
constexpr std::size_t max_remembered_domains = 16'384;
constexpr std::size_t max_expanded = 1000;

std::unexpected<Error> no_such_recipient() { return fail(Errc::not_found, "there is no such user"); }

}  // namespace

Result<mail::User> Users::find_recipient(std::string_view address) {
  return unless_outdated(Errc::not_found, [&](Instant since) { return find_recipient(address, since); });
}

Result<mail::User> Users::find_recipient(std::string_view address, Instant since) {
  const std::vector<std::string> names = TRY(mail::Directory::names_for_recipient(address));
  const std::string domain(names.empty() ? "" : mail::domain_of(names.front()));
  Result<mail::User> user = sources_.empty() ? directory_.first_of(names) : no_such_recipient();
  bool is_bare = user && !user->name.contains('@');
  Sources::Listed listed;
  for (const std::string& name : names) {
    if (sources_.empty() || !failed_with(user, Errc::not_found)) break;
    listed = TRY(sources_.find_user({name, for_mail, since}));
    if (listed.profile && !listed.profile->takes_mail) return no_such_recipient();
    user = account_of(listed, name);
    is_bare = !name.contains('@');
  }
  if (!user || !is_bare || !address.contains('@')) return user;
  return TRY(stands_in_for(*user, listed.source, domain, since)) ? user : no_such_recipient();
}

Result<bool> Users::stands_in_for(const mail::User& bare, const Source* owner, const std::string& domain,
                                  Instant since) {
  if (options_.master_users.contains(bare.name)) return false;
  if (domain.empty()) return true;
  // Its source has given the bare name a domain.
  if (bare.name.contains('@')) return mail::domain_of(bare.name) == domain;
  if (TRY(sources_.has_domain({domain, for_mail, since}, owner))) return false;
  const std::pair key(domain, TRY(directory_.shard_of(bare.name)));
  if (const auto known = without_accounts_.find(key);
      known != without_accounts_.end() && known->second == bare.shard_version)
    return true;
  if (TRY(mail::has_accounts(context_, domain))) return false;
  if (without_accounts_.size() >= max_remembered_domains) without_accounts_.clear();
  if (bare.shard_version != 0) without_accounts_[key] = bare.shard_version;
  return true;
}

// A target "@domain" keeps the local part, which makes a whole domain an alias of another.
Result<std::vector<std::string>> Users::targets_of(std::string_view address, bool or_catch_all,
                                                   Instant since) {
  const std::vector<std::string> names = TRY(mail::Directory::names_for_recipient(address));
  if (names.empty()) return {};
  const std::string& name = names.front();
  std::vector<std::string> targets = TRY(sources_.find_alias({name, for_mail, since}));
  if (targets.empty() && or_catch_all && name.contains('@'))
    targets = TRY(sources_.find_alias({name.substr(name.find('@')), for_mail, since}));
  for (std::string& target : targets) {
    if (target.starts_with('@')) target.insert(0, names.back());
  }
  return targets;
}

// Where mail goes must not rest on a cached answer.
Result<std::vector<std::string>> Users::find_own_alias(std::string_view address) {
  return targets_of(address, false, deadline_in(0s));
}

Result<std::vector<std::string>> Users::find_alias(std::string_view address) {
  const Instant began = deadline_in(0s);
  if (std::vector<std::string> own = TRY(find_own_alias(address)); !own.empty()) return own;
  std::vector<std::string> caught = TRY(targets_of(address, true, began));
  if (caught.empty()) return caught;
  const Result<mail::User> user = find_recipient(address);
  TRY(tolerate(Errc::not_found, user));
  if (user) return {};
  // Else an alias domain would make the MTA take mail for any name, only to bounce it.
  std::vector<std::string> outside;
  const Result<void> leads_on = without_value(expand(address, outside));
  TRY(tolerate(Errc::not_found, leads_on));
  return leads_on ? caught : std::vector<std::string>();
}

// The MTA has expanded the aliases of a user's own address already, if it knows them.
Result<std::vector<mail::User>> Users::expand(std::string_view address, std::vector<std::string>& outside) {
  const Instant began = deadline_in(0s);
  std::vector<mail::User> users;
  std::deque<std::string> waiting{std::string(address)};
  for (std::set<std::string> seen{waiting.front()}; !waiting.empty(); waiting.pop_front()) {
    const Result<mail::User> user = find_recipient(waiting.front());
    TRY(tolerate(Errc::not_found, user));
    if (user && std::ranges::count(users, user->account, &mail::User::account) == 0) users.push_back(*user);
    if (user) continue;
    const std::vector<std::string> targets = TRY(targets_of(waiting.front(), true, began));
    const std::string_view domain = mail::domain_of(waiting.front());
    if (targets.empty() && seen.size() > 1 && !domain.empty() && !TRY(has_domain(domain)))
      outside.push_back(waiting.front());
    for (const std::string& target : targets) {
      if (seen.insert(target).second) waiting.push_back(target);
    }
    if (seen.size() > max_expanded)
      return fail(Errc::unavailable, "an alias stands for more than 1000 addresses");
  }
  if (users.empty() && outside.empty()) return no_such_recipient();
  return users;
}

Result<bool> Users::has_domain(std::string_view domain) {
  const std::string name = TRY(canonical("x@" + std::string(domain)));
  if (name.empty()) return false;
  const std::string key(mail::domain_of(name));
  const Result<void> listed = unless_outdated(Errc::not_found, [&](Instant since) -> Result<void> {
    return TRY(sources_.has_domain({key, for_mail, since})) ? Result<void>() : fail(Errc::not_found);
  });
  TRY(tolerate(Errc::not_found, listed));
  if (listed) return true;
  const Result<bool> has_accounts = mail::has_accounts(context_, key);
  return failed_with(has_accounts, Errc::not_found) ? fail(Errc::unavailable, "the store has no accounts yet")
                                                    : has_accounts;
}

}  // namespace restante::auth
