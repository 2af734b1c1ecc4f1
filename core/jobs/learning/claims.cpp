#include "core/jobs/learning/claims.h"

#include "core/jobs/copy_list.h"
#include "faults/faults.h"

namespace restante::jobs::learning {
namespace {

constexpr CopyList<Claim> owner_index("learning");

}  // namespace

Result<Claims::ClaimState> Claims::look_up(const mail::BlobId& copy) {
  const auto found = owner_index.look_up(account_, copy);
  if (failed_with(found, Errc::no_account)) return ClaimState();
  TRY(found);
  return ClaimState{found->header.name, !found->header.closed, found->entry};
}

Result<std::vector<Claim>> Claims::list() { return owner_index.list(account_); }

Result<std::vector<ObjectId>> Claims::chunks() { return owner_index.chunks(account_); }

Result<void> Claims::add(std::span<const Claim> claims, std::uint32_t limit) {
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    if (!TRY(owner_index.add(edit.draft, claims, limit)))
      return fail(Errc::too_large, "Too many messages are waiting for the spam filter");
    return {};
  });
}

Result<void> Claims::confirm(std::span<const Claim> claims) {
  std::vector<std::string> keys;
  keys.reserve(claims.size());
  for (const Claim& claim : claims) keys.push_back(owner_index.key_of(claim.copy.id));
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    TRY(edit.draft.prefetch(keys));
    for (const std::string& key : keys) {
      std::optional<Claim> claim = TRY(edit.draft.find<Claim>(key));
      if (!claim || claim->state == Claim::State::ended) {
        faults::probe<"learning.slow_writer_is_refused">();
        return fail(Errc::conflict, "a learning job took so long to write that it was given up");
      }
      claim->state = Claim::State::confirmed;
      owner_index.replace(edit.draft, *claim);
    }
    return {};
  });
}

Result<std::optional<Claim>> Claims::end(const mail::BlobId& copy, Claim::State furthest) {
  std::optional<Claim> claim;
  TRY(tolerate(Errc::no_account, account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    claim = TRY(owner_index.find(edit.draft, copy));
    if (!claim || claim->state > furthest) return {};
    claim->state = Claim::State::ended;
    edit.draft.put(owner_index.key_of(copy), *claim);  // Cached, since erase() follows.
    return {};
  })));
  return claim;
}

Result<void> Claims::erase(const mail::BlobId& copy) {
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(owner_index.erase(edit.draft, copy));
    return {};
  });
}

void recount_claims(coord::Remains& account) { owner_index.recount(account); }

}  // namespace restante::jobs::learning
