#include <deque>

#include "core/auth/users.h"
#include "core/mail/account/domains.h"

namespace restante::auth {
namespace {

constexpr const char* for_mail = "lmtp";  // As a service.
constexpr std::size_t max_remembered_domains = 16'384;
constexpr std::size_t max_expanded = 1000;

std::unexpected<Error> no_such_recipient() { return fail(Errc::not_found, "there is no such user"); }

// A target "@domain" keeps the local part, which makes a whole domain an alias of another.
std::string completed(const std::string& target, std::string_view address) {
  if (!target.starts_with('@')) return target;
  const std::string name = mail::split_detail(address).first;
  return name.substr(0, name.find('@')) + target;
}

}  // namespace

Result<mail::User> Users::find_recipient(std::string_view address) {
  return unless_outdated(Errc::not_found, [&](Instant since) { return find_recipient(address, since); });
}

Result<mail::User> Users::find_recipient(std::string_view address, Instant since) {
  const std::vector<std::string> names = TRY(mail::Directory::names_for_recipient(address));
  if (names.empty()) return no_such_recipient();
  const bool has_sources = !sources_->empty();
  Result<mail::User> user = has_sources ? no_such_recipient() : directory_.first_of(names);
  bool is_bare = user && !user->name.contains('@');
  Identity identity;
  for (const std::string& name : names) {
    if (!has_sources || !failed_with(user, Errc::not_found)) break;
    identity = TRY(identify_exactly({name, for_mail, since}));
    if (identity.listed.profile && !identity.listed.profile->takes_mail) return no_such_recipient();
    user = account_of(identity);
    is_bare = !name.contains('@');
  }
  if (failed_with(user, Errc::not_found) && !address.contains('@')) {
    const std::string full = TRY(with_default_domain(names.front()));
    if (full.contains('@')) return find_recipient(full, since);
  }
  if (!user || !is_bare || !address.contains('@')) return user;
  return TRY(stands_in_for(*user, identity.listed.source.get(), names.front(), since)) ? user
                                                                                       : no_such_recipient();
}

Result<bool> Users::stands_in_for(const mail::User& bare, const Source* owner, const std::string& name,
                                  Instant since) {
  const std::string domain(mail::domain_of(mail::in_ascii(name)));
  if (options().master_users.contains(bare.name)) return false;
  // Its source has given the bare name a domain.
  if (bare.name.contains('@')) return domain.empty() || mail::domain_of(mail::in_ascii(bare.name)) == domain;
  const bool is_listed = !domain.empty() && TRY(sources()->has_domain({domain, for_mail, since}, owner));
  const std::pair key(domain, TRY(directory_.shard_of(bare.name)));
  if (const auto known = without_accounts_.find(key);
      !is_listed && known != without_accounts_.end() && known->second == bare.shard_version)
    return true;
  const std::optional<mail::AddressTable::Header> table = TRY(addresses_.read_header());
  if (const std::optional<bool> verdict = table ? TRY(table_lets_bare_name_take(name, *table)) : std::nullopt)
    return *verdict;
  if (is_listed || (!domain.empty() && TRY(mail::has_accounts(context_, domain)))) return false;
  if (without_accounts_.size() >= max_remembered_domains) without_accounts_.clear();
  if (bare.shard_version != 0 && !table) without_accounts_[key] = bare.shard_version;
  return true;
}

// None if it depends on the domain's accounts.
Result<std::optional<bool>> Users::table_lets_bare_name_take(const std::string& name,
                                                             const mail::AddressTable::Header& header) {
  const std::string domain(mail::domain_of(name));
  if (header.aliases > 0 || header.has_losses) {
    if (!TRY(addresses_.find_alias(name)).empty()) return false;
    for (const std::string& target : TRY(addresses_.find_alias('@' + domain))) {
      if (target.starts_with('@')) return false;
    }
  }
  if (header.domains == 0) return std::nullopt;
  const std::optional<mail::Domain> entered = TRY(addresses_.find_domain(domain));
  if (!entered) return false;
  return entered->name == header.default_domain ? std::optional(true) : std::nullopt;
}

Result<std::vector<std::string>> Users::find_targets(const std::string& address, Instant since) {
  std::vector<std::string> targets = TRY(sources()->find_alias({address, for_mail, since}));
  return targets.empty() && address.contains('@') ? addresses_.find_alias(address) : targets;
}

Result<std::vector<std::string>> Users::targets_of(std::string_view address, bool or_catch_all,
                                                   Instant since) {
  const std::vector<std::string> names = TRY(mail::Directory::names_for_recipient(address));
  if (names.empty()) return {};
  std::vector<std::string> targets = TRY(find_targets(names.front(), since));
  const std::string name =
      targets.empty() && !address.contains('@') ? TRY(with_default_domain(names.front())) : names.front();
  if (name != names.front()) targets = TRY(find_targets(name, since));
  if (targets.empty() && or_catch_all && name.contains('@'))
    targets = TRY(find_targets(name.substr(name.find('@')), since));
  return targets;
}

// An MTA would add its own host's name to a bare target. So that gets a domain in which it takes mail.
Result<std::vector<std::string>> Users::as_addresses(std::vector<std::string> targets,
                                                     std::string_view alias) {
  for (std::string& target : targets) {
    target = completed(target, alias);
    if (target.contains('@')) continue;
    const Result<mail::User> user = find_recipient(target);
    TRY(tolerate(Errc::not_found, user));
    if (!user) continue;
    const std::string usual = TRY(with_default_domain(user->name));
    for (const std::string& name : {usual, user->name + '@' + std::string(mail::domain_of(alias))}) {
      const Result<mail::User> reached = find_recipient(name);
      TRY(tolerate(Errc::not_found, reached));
      if (!name.contains('@') || !reached || reached->account != user->account) continue;
      target = mail::with_detail(name, mail::split_detail(target).second);
      break;
    }
  }
  return targets;
}

// Where mail goes must not rest on a cached answer. But lost aliases do not hold up the mail of all users.
Result<std::vector<std::string>> Users::find_own_alias(std::string_view address) {
  Result<std::vector<std::string>> targets = targets_of(address, false, deadline_in(0s));
  if (targets) return as_addresses(*std::move(targets), address);
  if (!failed_with(targets, Errc::corrupt)) return targets;
  context_.note_if_damaged(std::nullopt, targets);
  return find_recipient(address) ? std::vector<std::string>() : targets;
}

Result<std::vector<std::string>> Users::find_in_aliased_domains(std::string_view address) {
  std::vector<std::string> addresses;
  for (const std::string& target : TRY(targets_of(address, true, deadline_in(0s)))) {
    if (target.starts_with('@')) addresses.push_back(completed(target, address));
  }
  return addresses;
}

Result<std::vector<std::string>> Users::find_alias(std::string_view address) {
  const Instant began = deadline_in(0s);
  if (std::vector<std::string> own = TRY(find_own_alias(address)); !own.empty()) return own;
  Result<std::vector<std::string>> caught = targets_of(address, true, began);
  if (caught ? caught->empty() : !failed_with(caught, Errc::corrupt)) return caught;
  const Result<mail::User> user = find_recipient(address);
  TRY(tolerate(Errc::not_found, user));
  if (user) return {};
  // Else an alias domain would make the MTA take mail for any name, only to bounce it.
  std::vector<std::string> outside;
  const Result<void> leads_on = without_value(expand(address, outside));
  TRY(tolerate(Errc::not_found, leads_on));
  if (!leads_on) return {};
  return caught ? as_addresses(*std::move(caught), address) : caught;
}

Result<mail::User> Users::find_renamed(std::string_view address) {
  for (const std::string& name : mail::spellings_of(TRY(canonical(mail::split_detail(address).first)))) {
    const mail::NameRecord entry = name.empty() ? mail::NameRecord() : TRY(directory_.read_entry(name));
    if (entry.successor) return directory_.find_by_account(entry.account);
  }
  return no_such_recipient();
}

// The MTA has expanded the aliases of a user's own address already, if it knows them. An alias that has
// named this address may have been read before a rename.
Result<Users::Step> Users::follow(const std::string& address, bool is_named, Instant since) {
  Result<mail::User> user = find_recipient(address);
  if (failed_with(user, Errc::not_found) && is_named) {
    if (std::vector<std::string> own = TRY(targets_of(address, false, since)); !own.empty()) return own;
    user = find_renamed(address);
  }
  if (failed_with(user, Errc::not_found)) return TRY(targets_of(address, true, since));
  return TRY(std::move(user));
}

Result<std::vector<mail::User>> Users::expand(std::string_view address, std::vector<std::string>& outside) {
  const Instant began = deadline_in(0s);
  std::vector<mail::User> users;
  std::deque<std::string> waiting{std::string(address)};
  std::set<std::string> named;
  for (std::set<std::string> seen{waiting.front()}; !waiting.empty(); waiting.pop_front()) {
    const bool is_target = seen.size() > 1;
    const Step step = TRY(follow(waiting.front(), named.contains(waiting.front()), began));
    if (const auto* user = std::get_if<mail::User>(&step)) {
      if (std::ranges::count(users, user->account, &mail::User::account) == 0) users.push_back(*user);
      continue;
    }
    const auto& targets = std::get<std::vector<std::string>>(step);
    const std::string_view domain = mail::domain_of(waiting.front());
    if (targets.empty() && is_target && !domain.empty() && !TRY(has_domain(domain)))
      outside.push_back(waiting.front());
    for (const std::string& target : targets) {
      const std::string next = completed(target, waiting.front());
      named.insert(target);
      if (seen.insert(next).second) waiting.push_back(next);
    }
    if (seen.size() > 1 + max_expanded)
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
    return TRY(sources()->has_domain({key, for_mail, since})) ? Result<void>() : fail(Errc::not_found);
  });
  TRY(tolerate(Errc::not_found, listed));
  if (listed) return true;
  const Result<std::optional<mail::Domain>> entered = addresses_.find_domain(key);
  if (entered && *entered) return true;
  const Result<bool> has_accounts = mail::has_accounts(context_, key);
  if (has_accounts != true) TRY(entered);
  return failed_with(has_accounts, Errc::not_found) ? fail(Errc::unavailable, "the store has no accounts yet")
                                                    : has_accounts;
}

// Its mail would go on to the alias's targets, and they could send as the new user.
Result<void> Users::check_is_no_alias(const std::string& name, const std::string& unless_to) {
  const std::vector<std::string> targets =
      name.contains('@') ? TRY(addresses_.find_alias(name)) : std::vector<std::string>();
  if (targets.empty() || targets == std::vector{unless_to}) return {};
  return fail(Errc::exists, name + " is an alias; remove that first");
}

Result<void> Users::check_domain_of(const std::string& name) {
  const std::string domain(mail::domain_of(name));
  if (domain.empty() || TRY(addresses_.read_header()).value_or(mail::AddressTable::Header()).domains == 0 ||
      TRY(has_domain(domain)))
    return {};
  return fail(Errc::invalid, "the domain " + domain + " is unknown; enter it with `domain add`");
}

}  // namespace restante::auth
