#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/chunks/address.h"
#include "io/disk.h"

namespace restante::chunks {

struct Chunk {
  Address address;
  std::string_view bytes;
};

// One immutable file for each chunk:
//
//   ROOT/chunks/<last two hex digits>/<address>   A name appears only on complete, synced bytes.
//   ROOT/chunks.tmp/                              Writes under way; emptied at every open.
//   ROOT/chunks.layout                            The layout and its version; written last at creation.
//   ROOT/lock                                     Held while the store is open.
//
// Calls suspend. The caller keeps a put and a removal of the same address apart.
class FileStore : Pinned {
 public:
  // Creates the store if the directory `root` holds none.
  //   Errc::busy         Someone has it open.
  //   Errc::unsupported  The layout is not this program's. Nothing was changed.
  static Result<std::unique_ptr<FileStore>> open(Disk& disk, std::string root);

  // On success all chunks survive a power cut. A file that was there is replaced, which repairs it.
  //   Errc::outcome_unknown  A sync failed; stop using the disk.
  //   any other              Some of the chunks may be there.
  Result<void> put(std::span<const Chunk> chunks);

  // Exactly the bytes that were put, or Errc::not_found, or Errc::corrupt, or the disk's error.
  std::vector<Result<std::string>> get(std::span<const Address> addresses);

  // Durable on success. Fine for a chunk that is not there. Errors are those of put().
  Result<void> remove(std::span<const Address> addresses);

  // Those whose address ends in the hex digit `part`. Files with other names are not ours, and are left out.
  Result<std::set<Address>> list(std::uint8_t part);
  Result<bool> is_empty();

  FileStore(Disk& disk, std::string root, std::unique_ptr<FileLock> lock);

 private:
  Result<void> check_layout();
  Result<void> create_layout();
  Result<void> empty_staging();
  std::string shard_path(unsigned char shard) const;
  std::string shard_of(const Address& address) const;
  std::string path_of(const Address& address) const;

  Disk& disk_;
  std::string root_;
  std::string staging_;
  std::string marker_;
  std::unique_ptr<FileLock> lock_;
  std::uint64_t files_staged_ = 0;
};

}  // namespace restante::chunks
