#include "core/chunks/quarantine.h"

namespace restante::chunks {

Result<void> Quarantine::load() {
  const auto entries = disk_.list(directory_);
  if (failed_with(entries, Errc::not_found)) return {};
  for (const DirectoryEntry& entry : TRY(entries)) {
    if (const auto address = Address::from_hex(entry.name)) addresses_.insert(*address);
  }
  return sync();
}

Result<void> Quarantine::sync() { return disk_.apply(DiskBatch().sync_directory(directory_)); }

Result<void> Quarantine::take(const std::string& path, const std::string& name) {
  TRY(disk_.apply(DiskBatch().make_directory(directory_).rename(path, path_of(name))));
  if (const auto address = Address::from_hex(name)) addresses_.insert(*address);
  return {};
}

Result<void> Quarantine::release(const Address& address) {
  if (!addresses_.contains(address)) return {};
  TRY(disk_.apply(DiskBatch().remove(path_of(address.hex()))));
  TRY(sync());
  addresses_.erase(address);
  return {};
}

}  // namespace restante::chunks
