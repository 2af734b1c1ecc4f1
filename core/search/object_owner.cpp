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

// An update drops expunged mail that made too small a batch, and what dead writers have left.
Result<void> IndexOwner::tidy(mail::Account& account) {
  if (!service_.options().indexes || TRY(objects_of(account)).size() == 1) return {};
  Task task = Task::update;
  Result<bool> done = advance_index(service_, account, task);
  if (done == false) service_.ask_for(task, account.id());
  return tolerate(Errc::busy, done);
}

}  // namespace restante::search
