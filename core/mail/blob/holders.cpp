#include "core/mail/blob/holders.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/coord/interruption.h"
#include "core/coord/tallied_read.h"
#include "core/mail/account/account.h"
#include "core/mail/pack/packed_page.h"

namespace restante::mail {
namespace {

using coord::Draft;
using Holdings = std::vector<Holding>;

constexpr const char* record_prefix = "b/";
constexpr std::size_t max_holders = 10'000;

std::string key_of(const Blob& blob) { return holder_key(blob.id); }

// As of now, and without the sync that a settled read can cost.
Result<bool> is_named(Account account, std::uint32_t page) {
  bool names_it = false;
  TRY(tolerate(Errc::no_account, account.update([&](AccountEdit& edit) -> Result<void> {
    names_it = !edit.header.closed && edit.header.holder_pages.contains(page);
    return {};
  })));
  return names_it;
}

Result<HolderRecord> record_of(Draft& draft, const Blob& blob) {
  return TRY(draft.find<HolderRecord>(key_of(blob))).value_or(HolderRecord{blob, {first_holder}});
}

std::map<std::uint32_t, Holdings> by_page(std::span<const Holding> holdings) {
  std::map<std::uint32_t, Holdings> pages;
  for (const Holding& holding : holdings) pages[holding.blob.page].push_back(holding);
  // In the order of their keys, they pass faster through every tree on their way.
  for (auto& [page, of_page] : pages)
    std::ranges::sort(of_page, {}, [](const Holding& it) { return it.key(); });
  return pages;
}

// Applies `change` to the page of the holdings, with their records fetched.
Result<void> edit_page(Context& context, const AccountId& account, const Holdings& holdings,
                       const coord::GuardedObject::Change& change) {
  if (holdings.empty()) return {};
  std::vector<std::string> keys;
  keys.reserve(holdings.size());
  for (const Holding& holding : holdings) keys.push_back(key_of(holding.blob));
  return edit_holder_page(context, account, holdings.front().blob.page, keys, change);
}

//   After      Durable                        Who cleans up
//   1 release  the holder gone; dead if last  whoever has the holding in an intent or a removal, from step 1
//   2 chunks   and a dead blob's chunks gone  the same
//   3 unplace  and its place in a pack gone   the same
//   4 forget   and its record gone            nobody
Result<void> release_in_page(Context& context, const AccountId& account, const Holdings& holdings) {
  std::vector<Blob> dead;
  Holdings marked;
  TRY(edit_page(context, account, holdings, [&](Draft& draft) -> Result<void> {
    dead.clear();
    marked.clear();
    for (const Holding& holding : holdings) {
      std::optional<HolderRecord> record = TRY(draft.find<HolderRecord>(key_of(holding.blob)));
      if (!record && holding.holder == first_holder) dead.push_back(holding.blob);
      if (!record) continue;
      record->holders.erase(holding.holder);
      draft.put_uncached(key_of(holding.blob), *record);
      if (record->holders == std::set{first_holder}) draft.erase(key_of(holding.blob));
      if (record->holders.empty()) dead.push_back(marked.emplace_back(holding).blob);
    }
    return {};
  }));
  TRY(coord::may_be_interrupted<"mail.after_release">());
  TRY(remove_blobs(context.store(), account, dead));
  TRY(coord::may_be_interrupted<"mail.after_chunk_removal">());
  TRY(unplace(context, account, dead));
  return edit_page(context, account, marked, [&](Draft& draft) -> Result<void> {
    for (const Holding& holding : marked) {
      if (TRY(record_of(draft, holding.blob)).holders.empty()) draft.erase(key_of(holding.blob));
    }
    return {};
  });
}

// Records that have grown one by one can be too large for one operation together.
Result<void> release_in_parts(Context& context, const AccountId& account, const Holdings& holdings) {
  Result<void> released = release_in_page(context, account, holdings);
  if (!failed_with(released, Errc::too_large) || holdings.size() == 1) return released;
  const auto middle = holdings.begin() + std::ssize(holdings) / 2;
  TRY(release_in_parts(context, account, {holdings.begin(), middle}));
  return release_in_parts(context, account, {middle, holdings.end()});
}

Result<void> add_in_page(Context& context, const AccountId& account, const Holdings& holdings) {
  TRY(open_holder_page(context, account, holdings.front().blob.page));
  return edit_page(context, account, holdings, [&](Draft& draft) -> Result<void> {
    for (const Holding& holding : holdings) {
      HolderRecord record = TRY(record_of(draft, holding.blob));
      if (record.holders.empty()) continue;
      if (record.holders.size() >= max_holders) return fail(Errc::too_large, "a message has too many copies");
      record.holders.insert(holding.holder);
      draft.put_uncached(key_of(holding.blob), record);
    }
    return {};
  });
}

}  // namespace

Result<void> add_holders(Context& context, const AccountId& account, std::span<const Holding> holdings) {
  for (const auto& [page, of_page] : by_page(holdings)) TRY(add_in_page(context, account, of_page));
  return {};
}

Result<void> release_holders(Context& context, const AccountId& account, std::span<const Holding> holdings) {
  const FreeingSpace freeing;
  for (const auto& [page, of_page] : by_page(holdings)) TRY(release_in_parts(context, account, of_page));
  return {};
}

ObjectId holder_page(const AccountId& account, std::uint32_t page) {
  return {Pool::index, account.hex(), fmt::format("holders/{}", page)};
}

std::string holder_key(const BlobId& blob) { return record_prefix + blob.hex(); }

Result<void> edit_holder_page(Context& context, const AccountId& account, std::uint32_t page,
                              const std::vector<std::string>& keys,
                              const coord::GuardedObject::Change& change) {
  const auto object = context.objects().open(holder_page(account, page), {});
  return object->update([&](Draft& draft) -> Result<void> {
    TRY(draft.prefetch(keys));
    if (draft.is_new() && TRY(is_named({context, account}, page))) {
      TRY(draft.check_current());
      return fail(Errc::corrupt, object->id().space + '/' + object->id().name + " is missing");
    }
    return change(draft);
  });
}

Result<void> open_holder_page(Context& context, const AccountId& account, std::uint32_t page) {
  Account owner(context, account);
  if (TRY(owner.recall_header()).holder_pages.contains(page) || TRY(is_named(owner, page))) return {};
  TRY(context.objects().open(holder_page(account, page), {})->update([](Draft& draft) -> Result<void> {
    if (draft.is_new()) draft.force_write();
    return {};
  }));
  return owner.update([&](AccountEdit& edit) -> Result<void> {
    if (edit.header.closed) return {};
    edit.header.holder_pages = edit.header.holder_pages | UidSet{page};
    edit.header.page = std::max(edit.header.page, page);  // A header that was made anew has forgotten it.
    return {};
  });
}

Result<std::vector<HolderRecord>> read_holder_page(Context& context, const AccountId& account,
                                                   std::uint32_t page) {
  const Result<ObjectView> view = coord::read_tallied(
      context.store(), {.object = holder_page(account, page), .scans = {{.prefix = record_prefix}}});

  return codec::decode_all<HolderRecord>(TRY(view).pages.front().entries);
}

}  // namespace restante::mail
