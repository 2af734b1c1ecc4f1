#pragma once

#include <set>
#include <string>

#include "core/chunks/address.h"
#include "io/disk.h"

namespace restante::chunks {

// ROOT/chunks.quarantine/ keeps what cannot be served, since a person may still make use of it. A file that
// is named by an address is what was found in that chunk's place.
class Quarantine {
 public:
  Quarantine(Disk& disk, const std::string& root) : disk_(disk), directory_(root + "/chunks.quarantine") {}

  Result<void> load();
  const std::set<Address>& addresses() const { return addresses_; }
  std::string path_of(std::string_view name) const { return directory_ + "/" + std::string(name); }

  // Moves the file or directory at `path` here, which a power cut may undo.
  Result<void> take(const std::string& path, const std::string& name);
  // For a chunk that has been repaired or removed. Durable, or a removed chunk would seem to need repair.
  Result<void> release(const Address& address);

 private:
  Result<void> sync();

  Disk& disk_;
  std::string directory_;
  std::set<Address> addresses_;
};

}  // namespace restante::chunks
