#include "core/search/object_owner.h"

#include "core/search/indexer.h"

namespace restante::search {

Result<std::vector<ObjectId>> IndexOwner::objects_of(mail::Account& account) {
  return service_.storage_of(account.id()).objects();
}

bool IndexOwner::could_own(mail::Account& account, const ObjectId& object) {
  return service_.storage_of(account.id()).could_be_piece(object);
}

Result<void> IndexOwner::check(mail::Account& account) { return check_index(service_, account.id()); }

Result<void> IndexOwner::mend(mail::Account& account) {
  return complete_index(service_, account, Task::mend);
}

// This drops the words of expunged mail, and what dead writers have left. It also renews an outdated index.
// It also has the day's last mail packed, and makes up for requests that got lost.
Result<void> IndexOwner::tidy(mail::Account& account) {
  if (service_.options().packs) {
    const mail::AccountHeader header = TRY(account.read_header());
    const bool is_worth_packing = header.used.messages >= account.context().limits().pack_at;
    if (is_worth_packing || !header.holder_pages.empty())
      service_.ask_for(is_worth_packing ? Task::settle : Task::repack, account.id());
  }
  if (TRY(objects_of(account)).size() == 1) return {};
  if (!service_.options().indexes) return tolerate(Errc::busy, empty_index(service_, account.id()));
  Task task = Task::purge;
  Result<bool> done = advance_index(service_, account, task);
  if (done != true) service_.ask_for(task, account.id());
  return tolerate(Errc::busy, done);
}

}  // namespace restante::search
