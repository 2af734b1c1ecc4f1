#include "core/transfer/backup/renamed_accounts.h"

#include "core/mail/account/renaming.h"

namespace restante::transfer {
namespace {

Result<std::string> name_by_now(mail::Context& context, const std::string& name, const mail::AccountId& id) {
  mail::Directory directory(context);
  const mail::NameRecord entry = TRY(finish_renames(context, name, TRY(directory.read_entry(name))));
  if (entry.is_active_for(id)) return name;
  const Result<mail::User> user = directory.find_by_account(id);
  if (failed_with(user, Errc::corrupt) && entry.successor && entry.account == id)
    return entry.successor->name;
  return failed_with(user, Errc::not_found) ? name : TRY(user).name;
}

}  // namespace

// Damage is left for the restore to meet again, and to report.
Result<Renames> follow_renames(mail::Context& context, Repository& repository,
                               std::map<std::string, Repository::Found>& accounts, Report& report) {
  std::map<mail::AccountId, std::vector<std::string>> names_by_id;
  for (const auto& [name, found] : accounts) {
    const Result<AccountImage> image = repository.image_of(found);
    TRY(tolerate(Errc::corrupt, image));
    if (image && name != public_name) names_by_id[image->id].push_back(name);
  }
  Renames renames;
  std::map<std::string, Repository::Found> renamed;
  for (const auto& [id, names] : names_by_id) {
    const std::string newest =
        std::ranges::max(names, {}, [&](const std::string& it) { return accounts.at(it).number; });
    const Result<std::string> found = name_by_now(context, newest, id);
    TRY(tolerate(Errc::corrupt, found));
    const std::string now = found.value_or(newest);
    for (const std::string& then : names) {
      if (then == now) continue;
      report.notice(then, "it has been renamed, and is restored as " + now);
      renames[then] = now;
      renamed[now] = accounts.at(newest);
    }
  }
  for (const auto& [then, now] : renames) accounts.erase(then);
  for (const auto& [now, found] : renamed) accounts[now] = found;
  return renames;
}

}  // namespace restante::transfer
