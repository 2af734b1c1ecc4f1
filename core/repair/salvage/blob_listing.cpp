#include "core/repair/salvage/blob_listing.h"

#include "core/coord/listing.h"
#include "core/mail/account/account.h"
#include "core/repair/object_name.h"

namespace restante::repair {
namespace {

struct ListedUser {
  const mail::User* user = nullptr;
  BlobListing listing;
};

using ListedUsers = std::map<std::string, ListedUser>;  // By namespace.

// Hands the users that do not fit to `left_out`, but for the last.
Result<void> list_blobs(ObjectStore& store, std::size_t max_blobs, ListedUsers& listed,
                        ListedUsers& left_out) {
  std::size_t total = 0;
  ListOp op{.pool = Pool::data};
  if (listed.size() == 1) op.space = listed.begin()->first;
  return coord::for_each_object(store, op, [&](const ObjectId& object) -> Result<void> {
    const auto owner = listed.find(object.space);
    const ObjectName parts(object.name);
    const auto id = mail::BlobId::from_hex(parts.id);
    if (owner != listed.end() && parts.kind == "pack") owner->second.listing.packs.push_back(object);
    if (owner == listed.end() || parts.kind != "blob" || !id || !parts.number) return {};
    BlobListing::Chunks& chunks = owner->second.listing.blobs[*id];
    total += chunks.count == 0 ? 1 : 0;
    chunks = {chunks.count + 1, std::max<std::uint64_t>(chunks.end, *parts.number + 1ULL)};
    while (total > max_blobs && listed.size() > 1) {
      auto last = listed.extract(std::prev(listed.end()));
      total -= std::exchange(last.mapped().listing.blobs, {}).size();
      last.mapped().listing.packs.clear();
      left_out.insert(std::move(last));
    }
    return {};
  });
}

}  // namespace

Result<void> for_each_blob_listing(mail::Context& context, std::span<const mail::User> users,
                                   const ListingVisitor& visit, std::size_t max_blobs) {
  ListedUsers waiting;
  for (const mail::User& user : users) {
    const Result<mail::AccountHeader> header = mail::Account(context, user.account).read_header();
    if (header) waiting[user.account.hex()] = {&user, {.losses = header->losses}};
    if (!header) TRY(visit(user, std::unexpected(header.error())));
  }
  while (!waiting.empty()) {
    ListedUsers listed = std::exchange(waiting, {});
    TRY(list_blobs(context.store(), max_blobs, listed, waiting));
    for (auto& [space, it] : listed) TRY(visit(*it.user, std::move(it.listing)));
  }
  return {};
}

}  // namespace restante::repair
