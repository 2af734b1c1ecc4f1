#include "core/migrate/roster.h"

#include <fmt/format.h>

#include "core/mail/account/account_name.h"
#include "core/migrate/user_list.h"
#include "core/transfer/sorter.h"

namespace restante::migrate {
namespace {

constexpr std::size_t described_at_once = 512;

struct Found {
  static auto fields(auto& self) { return std::tie(self.account, self.user); }

  std::string account;
  OldUser user;
};

Result<transfer::Spool<std::string>> list_names(OldSite& site, const Choice& choice,
                                                const transfer::Scratch& scratch) {
  transfer::Sorter<std::string> names(scratch);
  const auto add = [&](std::string name) { return names.push(std::move(name)); };
  if (const Result<void> listed = choice.list ? parse_user_list(*choice.list, add) : site.list_names(add);
      !listed)
    return choice.list ? fail("the list of users", listed.error()) : std::unexpected(listed.error());
  transfer::Spool<std::string> each_once(scratch);
  std::string last;
  TRY(TRY(std::move(names).finish()).for_each([&](const std::string& name) {
    return std::exchange(last, name) == name ? Result<void>() : each_once.push(name);
  }));
  return each_once;
}

// Two users whose names differ only in case must not get one account.
Result<transfer::Spool<OldUser>> without_twins(const transfer::Spool<Found>& sorted,
                                               transfer::Report& report) {
  transfer::Spool<OldUser> users(sorted.scratch());
  transfer::Spool<Found>::Cursor cursor(sorted);
  while (std::optional<Found> first = TRY(cursor.take())) {
    std::set<std::string> names{first->user.name};
    while (const std::optional<Found> twin =
               TRY(cursor.take_if([&](const Found& it) { return it.account == first->account; })))
      names.insert(twin->user.name);
    if (names.size() == 1) TRY(users.push(std::move(first->user)));
    if (names.size() > 1)
      report.failure(first->account,
                     fmt::format("{} would be one account here; rename one", fmt::join(names, " and ")));
  }
  return users;
}

}  // namespace

bool Choice::takes(const std::string& canonical_name) const {
  return domains.empty() || domains.contains(std::string(mail::domain_of(mail::in_ascii(canonical_name))));
}

Result<transfer::Spool<OldUser>> gather_users(OldSite& site, const Choice& choice,
                                              const transfer::Scratch& scratch, transfer::Report& report) {
  transfer::Sorter<Found> found(scratch, transfer::ordered_by(&Found::account));
  std::set<std::string> empty_domains = choice.domains;
  const auto add = [&](const std::string& given, std::optional<OldUser> user) -> Result<void> {
    const std::string& name = user ? user->name : given;
    const Result<std::string> account = mail::canonical_account_name(name);
    if (!choice.takes(account.value_or(name))) return {};
    if (!user && choice.list) report.failure(name, "there is no such user");
    if (!user && !choice.list && !choice.skips_inactive)
      report.failure(name,
                     "Dovecot takes this user for inactive or removed, so their mail cannot be read; "
                     "activate them, or give --skip-inactive");
    if (!user || !report.accept(name, account)) return {};
    empty_domains.erase(std::string(mail::domain_of(mail::in_ascii(*account))));
    return found.push({mail::in_ascii(*account), *std::move(user)});
  };
  TRY(TRY(list_names(site, choice, scratch))
          .in_windows(described_at_once, [&](std::span<const std::string> names) -> Result<void> {
            std::vector<std::optional<OldUser>> users = TRY(site.describe(names));
            for (std::size_t i = 0; i < names.size(); ++i) TRY(add(names[i], std::move(users.at(i))));
            return {};
          }));
  for (const std::string& domain : empty_domains) report.failure(domain, "the domain has no users");
  return without_twins(TRY(std::move(found).finish()), report);
}

}  // namespace restante::migrate
