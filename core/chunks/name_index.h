#pragma once

#include <map>
#include <optional>

#include "core/chunks/address_set.h"
#include "core/chunks/shards.h"
#include "io/sync.h"

namespace restante::chunks {

// Which chunks have a file. The directories are the only authority, so this is never stored, and it is built
// only for those who ask: to read or write one chunk takes its path alone.
class NameIndex : Pinned {
 public:
  // Safe beside changes, and does nothing a second time.
  Result<void> load(const Shards& shards);

  // For a change that the disk has completed.
  void note(const Address& address, bool has_file);

  // Both are empty until it is loaded.
  const AddressSet& names() const { return names_; }
  const Refusals& refusals() const { return refusals_; }

 private:
  AddressSet names_;
  Refusals refusals_;
  bool is_loaded_ = false;
  Mutex loading_;
  std::optional<std::map<Address, bool>> changed_meanwhile_;
};

}  // namespace restante::chunks
