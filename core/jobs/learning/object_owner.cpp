#include "core/jobs/learning/object_owner.h"

#include "core/jobs/learning/queue.h"

namespace restante::jobs::learning {
namespace {

Result<void> discard_all(mail::Account& account, const std::vector<Claim>& claims, Claim::State furthest) {
  Queue queue(account.context());
  return for_each_index(claims.size(), jobs_at_once, [&](std::size_t i) {
    return queue.discard_with_entries({account.id(), claims[i].copy.id}, furthest);
  });
}

}  // namespace

Result<std::vector<ObjectId>> ObjectOwner::objects_of(mail::Account& account) {
  return Claims(account.context(), account.id()).chunks();
}

// No entry leads a worker to a claim whose writer died right after it, or to a dead job that is half deleted.
Result<void> ObjectOwner::tidy(mail::Account& account) {
  std::vector<Claim> claims = TRY(Claims(account.context(), account.id()).list());
  std::erase_if(claims, [now = account.context().now()](const Claim& claim) {
    return claim.state == Claim::State::confirmed ||
           (claim.state == Claim::State::preparing && now < claim.held_until);
  });
  return discard_all(account, claims, Claim::State::preparing);
}

Result<void> ObjectOwner::forget(mail::Account& account) {
  return discard_all(account, TRY(Claims(account.context(), account.id()).list()), Claim::State::confirmed);
}

void ObjectOwner::salvage(coord::Remains& account) { recount_claims(account); }

}  // namespace restante::jobs::learning
