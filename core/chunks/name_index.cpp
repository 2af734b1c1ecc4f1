#include "core/chunks/name_index.h"

#include "io/task_group.h"

namespace restante::chunks {

Result<void> NameIndex::load(const Shards& shards) {
  const Mutex::Lock lock(loading_);
  if (is_loaded_) return {};
  changed_meanwhile_.emplace();
  AddressSet names;
  Refusals refusals;
  const Result<void> listed = for_each_index(shard_count, 4, [&](std::size_t shard) -> Result<void> {
    Shards::Listing listing = TRY(shards.list(static_cast<unsigned>(shard)));
    names.assign_shard(static_cast<std::uint8_t>(shard), std::move(listing.sorted));
    refusals.add(listing.refusals);
    return {};
  });
  const std::map<Address, bool> changes = std::exchange(changed_meanwhile_, std::nullopt).value();
  TRY(listed);
  names_ = std::move(names);
  refusals_ = std::move(refusals);
  is_loaded_ = true;
  for (const auto& [address, has_file] : changes) note(address, has_file);
  return {};
}

void NameIndex::note(const Address& address, bool has_file) {
  if (changed_meanwhile_) (*changed_meanwhile_)[address] = has_file;
  if (is_loaded_) has_file ? names_.insert(address) : names_.erase(address);
}

}  // namespace restante::chunks
