#include "core/auth/address_changes.h"

#include <fmt/format.h>

#include "core/mail/account/domains.h"

namespace restante::auth {
namespace {

constexpr std::size_t max_target_bytes = 254;
constexpr std::size_t max_given_targets = 1000;

// Of an address, or of "@domain".
Result<std::string> canonical_address(std::string_view given) {
  const bool is_domain = given.starts_with('@');
  Result<std::string> name =
      is_domain ? mail::canonical_domain(given.substr(1)) : mail::canonical_account_name(given);
  if (!name) return fail(fmt::format("{:?}", given), name.error());
  if (is_domain) return '@' + *name;
  if (name->starts_with("*@")) return fail(Errc::invalid, "write a catch-all as " + name->substr(1));
  if (name->contains('@')) TRY(canonical_address(name->substr(name->find('@'))));
  return *name;
}

// Another site may tell capitals apart, so its addresses stay as they are.
Result<std::string> canonical_target(Users& users, const std::string& given) {
  if (given.size() > max_target_bytes || given.contains(',') || given.contains(' ') ||
      std::ranges::any_of(given, is_control))
    return fail(Errc::invalid, fmt::format("{:?} is not one address", given.substr(0, max_target_bytes)));
  const auto [typed, detail] = mail::split_detail(given);
  std::string name = TRY(canonical_address(typed));
  if (name.starts_with('@')) return name;
  if (name.contains('@') && !TRY(users.has_domain(mail::domain_of(name)))) return given;
  const Result<mail::User> user = users.find_recipient(name);
  TRY(tolerate(Errc::not_found, user));
  return mail::with_detail(user ? user->name : TRY(users.with_default_domain(name)), detail);
}

Result<mail::Alias> canonical_alias(Users& users, const mail::Alias& given) {
  if (given.targets.size() > max_given_targets)
    return fail(Errc::too_large, "an alias has at most 1000 targets");
  mail::Alias alias;
  alias.address = TRY(users.with_default_domain(TRY(canonical_address(given.address))));
  for (const std::string& target : given.targets)
    alias.targets.push_back(TRY(canonical_target(users, target)));
  return alias;
}

Result<void> check_target(Users& users, const std::string& target) {
  if (target.starts_with('@')) return users.check_domain_of(target);
  if (target.contains('@') && !TRY(users.has_domain(mail::domain_of(target)))) return {};
  std::vector<std::string> outside;
  const Result<void> found = without_value(users.expand(target, outside));
  return failed_with(found, Errc::not_found) ? fail(Errc::invalid, target + " is neither a user nor an alias")
                                             : found;
}

}  // namespace

Result<mail::Addresses> list_addresses(Users& users) {
  return mail::AddressTable(users.context()).read_all();
}

Result<void> enter_domain(Users& users, std::string_view domain,
                          const mail::AddressTable::DomainChange& change) {
  return mail::AddressTable(users.context()).enter_domain(TRY(mail::canonical_domain(domain)), change);
}

Result<void> remove_domain(Users& users, std::string_view domain) {
  const std::string name = TRY(mail::canonical_domain(domain));
  mail::AddressTable table(users.context());
  if (!TRY(table.find_domain(name))) return fail(Errc::not_found, "there is no such domain");
  if (TRY(mail::has_accounts(users.context(), name)))
    return fail(Errc::invalid, name + " still has accounts; rename or purge them first");
  return table.remove_domain(name);
}

Result<void> add_alias(Users& users, const mail::Alias& alias) {
  TRY(users.context().format().load(true));
  const mail::Alias checked = TRY(canonical_alias(users, alias));
  if (!checked.address.contains('@'))
    return fail(Errc::invalid, "an alias is an address such as team@example.org, or @example.org");
  if (checked.targets.empty()) return fail(Errc::invalid, "an alias needs a target");
  TRY(users.check_domain_of(checked.address));
  for (const std::string& target : checked.targets) TRY(check_target(users, target));
  return mail::AddressTable(users.context()).add_targets(checked);
}

// A target may have been entered while it meant something else, so it is first taken as it is written.
Result<void> remove_alias(Users& users, const mail::Alias& alias) {
  mail::AddressTable table(users.context());
  const mail::Alias checked = TRY(canonical_alias(users, alias));
  const Result<void> removed = table.remove_targets({checked.address, alias.targets});
  return failed_with(removed, Errc::not_found) ? table.remove_targets(checked) : removed;
}

}  // namespace restante::auth
