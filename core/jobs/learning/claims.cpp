#include "core/jobs/learning/claims.h"

#include "faults/faults.h"

namespace restante::jobs::learning {
namespace {

constexpr const char* claim_keys = "learning/";
constexpr const char* count_key = "learning";

struct Count {
  static constexpr codec::Format format{"count of learning claims", 1};
  static auto fields(auto& self) { return std::tie(self.claims); }

  std::uint64_t claims = 0;
};

std::string key_of(const mail::BlobId& copy) { return claim_keys + copy.hex(); }

Result<std::uint64_t> count_in(coord::Draft& draft) {
  return TRY(draft.find<Count>(count_key)).value_or(Count()).claims;
}

}  // namespace

Result<Claims::Standing> Claims::look_up(const mail::BlobId& copy) {
  const std::string key = key_of(copy);
  Result<ObjectView> view = account_.read({key});
  if (failed_with(view, Errc::closed)) return Standing();
  KeyValues found = TRY(std::move(view)).keys;
  const auto header = TRY(codec::decode<mail::AccountHeader>(found[mail::account_key::header]));
  Standing standing{header.name, !header.closed};
  if (found.contains(key)) standing.claim = TRY(codec::decode<Claim>(found[key]));
  return standing;
}

// Page by page, since a busy account would never hold still for one long read.
Result<std::vector<Claim>> Claims::list() {
  std::vector<Claim> claims;
  ReadOp op{.object = account_object(account_.id()), .scans = {{.prefix = claim_keys}}};
  for (bool has_more = true; has_more;) {
    const Page page = TRY(account_.context().store().read_one(op)).pages.front();
    for (const auto& [key, bytes] : page.entries) {
      claims.push_back(TRY(codec::decode<Claim>(bytes)));
      op.scans.front().after = key;
    }
    has_more = page.more;
  }
  return claims;
}

Result<void> Claims::add(std::span<const Claim> claims, std::uint32_t limit) {
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    const std::uint64_t count = TRY(count_in(edit.draft)) + claims.size();
    if (count > limit) return fail(Errc::too_large, "Too many messages are waiting for the spam filter");
    edit.draft.put(count_key, Count{count});
    for (const Claim& claim : claims) edit.draft.put_uncached(key_of(claim.copy.id), claim);
    return {};
  });
}

Result<void> Claims::confirm(std::span<const Claim> claims) {
  std::vector<std::string> keys;
  keys.reserve(claims.size());
  for (const Claim& claim : claims) keys.push_back(key_of(claim.copy.id));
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
      edit.draft.put_uncached(key, *claim);
    }
    return {};
  });
}

Result<std::optional<Claim>> Claims::end(const mail::BlobId& copy, Claim::State furthest) {
  std::optional<Claim> claim;
  TRY(tolerate(Errc::closed, account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    claim = TRY(edit.draft.find<Claim>(key_of(copy)));
    if (!claim || claim->state > furthest) return {};
    claim->state = Claim::State::ended;
    edit.draft.put(key_of(copy), *claim);
    return {};
  })));
  return claim;
}

Result<void> Claims::erase(const mail::BlobId& copy) {
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    if (!TRY(edit.draft.find<Claim>(key_of(copy)))) return {};
    const std::uint64_t count = TRY(count_in(edit.draft));
    count > 1 ? edit.draft.put(count_key, Count{count - 1}) : edit.draft.erase(count_key);
    edit.draft.erase(key_of(copy));
    return {};
  });
}

}  // namespace restante::jobs::learning
