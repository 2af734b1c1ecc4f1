#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "io/disk.h"

namespace restante::chunks {

// What a file of that size takes of a disk: whole blocks, an inode and a name.
constexpr std::uint64_t space_for(std::uint64_t bytes) { return (bytes + 4095) / 4096 * 4096 + 256; }

// The free space of a disk, less what writes in flight are about to take.
class Reserve : Pinned {
 public:
  Reserve(Disk& disk, std::string directory) : disk_(disk), directory_(std::move(directory)) {}

  // Does not suspend. A failed query is its own error, never a full disk.
  Result<std::uint64_t> available() const;

  // Runs `write` with `bytes` set aside, or Errc::no_space if that would leave less than `keep_free`.
  Result<void> spend(std::uint64_t bytes, std::uint64_t keep_free,
                     const std::function<Result<void>()>& write);

 private:
  Disk& disk_;
  std::string directory_;
  std::uint64_t promised_ = 0;
};

}  // namespace restante::chunks
