#include "core/chunks/shards.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/codec/bytes.h"

namespace restante::chunks {

void Refusals::add(const std::string& path, std::string_view why) {
  if (++count <= most_named) named.push_back(fmt::format("{:?} {}", path, why));
}

void Refusals::add(const Refusals& more) {
  count += more.count;
  for (const std::string& name : more.named) {
    if (named.size() < most_named) named.push_back(name);
  }
}

std::string Shards::directory(unsigned shard) const { return fmt::format("{}/{:02x}", top_, shard); }

std::string Shards::path_of(const Address& address) const {
  return fmt::format("{}/{:02x}/{}", top_, address.shard(), address.hex());
}

void Shards::create(DiskBatch& batch) const {
  batch.make_directory(top_);
  for (unsigned shard = 0; shard < shard_count; ++shard) batch.make_directory(directory(shard));
}

Result<bool> Shards::check(Refusals& refusals) {
  bool is_in_order = true;
  for (const DirectoryEntry& entry : TRY(disk_.list(top_))) {
    std::array<char, 1> shard{};
    if (!codec::from_hex(entry.name, shard)) {
      refusals.add(top_ + "/" + entry.name, "is no shard");
    } else if (entry.kind == DirectoryEntry::Kind::directory) {
      is_there_.set(static_cast<std::uint8_t>(shard.front()));
    } else {
      is_in_order = false;
    }
  }
  return is_in_order;
}

bool Shards::has_all_of(std::span<const Address> addresses) const {
  return std::ranges::all_of(addresses, [this](const Address& it) { return is_there_.test(it.shard()); });
}

Result<void> Shards::make_those_of(std::span<const Address> addresses) {
  std::bitset<shard_count> made;
  DiskBatch batch;
  for (const Address& address : addresses) {
    if (!(is_there_ | made).test(address.shard())) batch.make_directory(directory(address.shard()));
    made.set(address.shard());
  }
  if (!batch.steps().empty()) TRY(disk_.apply(batch.sync_directory(top_)));
  is_there_ |= made;
  return {};
}

void Shards::remove_empty() {
  for (unsigned shard = 0; shard < shard_count; ++shard) {
    if (!is_there_.test(shard)) continue;
    is_there_.reset(shard);  // First, for a listing that meets the gap.
    is_there_.set(shard, !disk_.apply(DiskBatch().remove(directory(shard))));
  }
}

Result<Shards::Listing> Shards::list(unsigned shard) const {
  const std::string path = directory(shard);
  const bool was_there = is_there_.test(shard);
  const Result<std::vector<DirectoryEntry>> listed = disk_.list(path);
  if (failed_with(listed, Errc::not_found) && !(was_there && is_there_.test(shard))) return Listing();
  if (!listed) return std::unexpected(listed.error());
  const std::vector<DirectoryEntry>& entries = *listed;
  Listing listing;
  listing.sorted.reserve(entries.size());
  for (const auto& [name, kind] : entries) {
    const std::optional<Address> address = Address::from_hex(name);
    const auto refuse = [&, &refused = name](std::string_view why) {
      listing.refusals.add(fmt::format("{}/{}", path, refused), why);
    };
    if (!address) {
      refuse("is not named by 64 lowercase hex digits");
    } else if (address->shard() != shard) {
      refuse("is in the wrong shard");
    } else if (kind != DirectoryEntry::Kind::file) {
      refuse("is not a regular file");
    } else {
      listing.sorted.push_back(*address);
    }
  }
  std::ranges::sort(listing.sorted);
  return listing;
}

}  // namespace restante::chunks
