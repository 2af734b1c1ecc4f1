#include "core/access/catalog_changes.h"

#include "core/mail/sharing/sharing.h"

namespace restante::access {

Result<std::optional<std::set<mail::MailboxRef>>> CatalogPosition::advance(Principal& principal) {
  std::set<mail::MailboxRef> changed;
  bool is_named = TRY(advance_in(principal.account, changed));
  std::vector<mail::AccountId> owners = TRY(list_sharers(principal.account));
  owners.push_back(mail::public_account);
  for (const mail::AccountId& owner : owners) {
    const Result<bool> advanced = advance_in({principal.context(), owner}, changed);
    TRY(tolerate(Errc::corrupt, tolerate(Errc::no_account, advanced)));  // Not the grantee's trouble.
    if (advanced ? !*advanced : places_.erase(owner) > 0) is_named = false;
  }
  return is_named ? std::optional(std::move(changed)) : std::nullopt;
}

Result<bool> CatalogPosition::advance_in(mail::Account account, std::set<mail::MailboxRef>& changed) {
  const Place before = places_.contains(account.id()) ? places_.at(account.id()) : Place();
  const mail::Changes changes = TRY(changes_since(account, before.log));
  places_[account.id()] = {changes.position, changes.news};
  for (const mail::LogEntry& entry : changes.entries) changed.insert({account.id(), entry.mailbox});
  return !changes.resynchronise && changes.news == before.news;
}

}  // namespace restante::access
