#include "core/transfer/backup/renamed_accounts.h"

#include "core/mail/account/renaming.h"

namespace restante::transfer {
namespace {

// Damage is left for the restore to meet again, and to report.
Result<std::string> name_by_now(mail::Context& context, Repository& repository, const std::string& name,
                                const Stored& image) {
  mail::Directory directory(context);
  const mail::NameRecord entry = TRY(finish_renames(context, name, TRY(directory.read_entry(name))));
  if (entry.last_uid_validity == 0) return name;  // No account has ever left it.
  const mail::AccountId id = TRY(repository.read<AccountImage>(image)).id;
  if (entry.is_active_for(id)) return name;
  const Result<mail::User> user = directory.find_by_account(id);
  if (failed_with(user, Errc::corrupt) && entry.successor && entry.account == id)
    return entry.successor->name;
  return failed_with(user, Errc::not_found) ? name : TRY(user).name;
}

}  // namespace

Result<std::map<std::string, std::string>> follow_renames(mail::Context& context, Repository& repository,
                                                          std::map<std::string, Repository::Found>& accounts,
                                                          Report& report) {
  std::map<std::string, std::string> renames;
  std::map<std::string, Repository::Found> renamed;
  for (const auto& [then, found] : accounts) {
    if (then == public_name) continue;
    const Result<std::string> now = name_by_now(context, repository, then, found.account.image);
    TRY(tolerate(Errc::corrupt, now));
    if (now.value_or(then) == then) continue;
    report.notice(then, "it has been renamed, and is restored into " + *now);
    renames[then] = *now;
    if (found.number >= renamed[*now].number) renamed[*now] = found;
  }
  for (const auto& [then, now] : renames) accounts.erase(then);
  for (const auto& [now, found] : renamed) {
    if (found.number >= accounts[now].number) accounts[now] = found;
  }
  return renames;
}

}  // namespace restante::transfer
