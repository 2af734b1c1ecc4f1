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

Result<bool> Shards::check(Refusals& refusals) const {
  unsigned found = 0;
  for (const DirectoryEntry& entry : TRY(disk_.list(top_))) {
    std::array<char, 1> shard{};
    if (!codec::from_hex(entry.name, shard)) {
      refusals.add(top_ + "/" + entry.name, "is no shard");
    } else if (entry.kind == DirectoryEntry::Kind::directory) {
      ++found;
    }
  }
  return found == shard_count;
}

Result<Shards::Listing> Shards::list(unsigned shard) const {
  const std::string path = directory(shard);
  const std::vector<DirectoryEntry> entries = TRY(disk_.list(path));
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
