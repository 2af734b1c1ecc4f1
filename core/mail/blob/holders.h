#pragma once

#include <set>
#include <span>
#include <vector>

#include "core/codec/record.h"
#include "core/mail/blob/blob.h"
#include "core/mail/context.h"

// Each message holds its blob under a name of its own, so repeating a step does no harm, as it would with a
// counter. The object "holders/PAGE" has a record only for a blob that has been copied: without one, a blob
// has just its first holder. So a delivery writes nothing here.
//
// The account names a page before it gets its first record, so a page that is lost is not taken for an empty
// one.
//
// A missing record also means a blob that is gone. Therefore a new holder counts only if the message that it
// copies is still there *after* it has been added.
namespace restante::mail {

using Holder = std::uint64_t;
inline constexpr Holder first_holder = 0;
// Stands for the copies that may have lost both their message and their holder, until the orphans are filed.
inline constexpr Holder unknown_holder = 1ULL << 63;

struct Holding {
  static auto fields(auto& self) { return std::tie(self.blob, self.holder); }
  auto key() const { return std::pair(blob.id, holder); }

  Blob blob;
  Holder holder = first_holder;
};

struct HolderRecord {
  static constexpr codec::Format format{"holders of a blob", 1};
  static auto fields(auto& self) { return std::tie(self.blob, self.holders); }

  Blob blob;
  std::set<Holder> holders;  // None: the blob is dead, and its chunks are being removed.
};

// Both are deferred, and safe to repeat. A dead blob gets no holder; the last release removes its bytes.
Result<void> add_holders(Context& context, const AccountId& account, std::span<const Holding> holdings);
Result<void> release_holders(Context& context, const AccountId& account, std::span<const Holding> holdings);

ObjectId holder_page(const AccountId& account, std::uint32_t page);
std::string holder_key(const BlobId& blob);

// Applies `change` to the page, with `keys` fetched. Errc::corrupt if the page is lost.
Result<void> edit_holder_page(Context& context, const AccountId& account, std::uint32_t page,
                              const std::vector<std::string>& keys,
                              const coord::GuardedObject::Change& change);

// Creates the page if need be, and has the account name it. Deferred.
Result<void> open_holder_page(Context& context, const AccountId& account, std::uint32_t page);

// Errc::not_found if it has never been written, or is lost.
Result<std::vector<HolderRecord>> read_holder_page(Context& context, const AccountId& account,
                                                   std::uint32_t page);

}  // namespace restante::mail
