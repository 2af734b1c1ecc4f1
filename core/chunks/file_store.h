#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/chunks/chunk.h"
#include "core/chunks/name_index.h"
#include "core/chunks/quarantine.h"
#include "core/chunks/reserve.h"
#include "core/chunks/shards.h"

namespace restante::chunks {

// One immutable file for each chunk:
//
//   ROOT/chunks/<last two hex digits>/<address>   A name appears only on complete, synced bytes.
//   ROOT/chunks.tmp/                              Writes under way; emptied at every open.
//   ROOT/chunks.layout                            The layout and its version; written last at creation.
//   ROOT/lock                                     Held while the store is open.
//
// Calls suspend. But for get(), the caller keeps calls for the same address apart, as ChunkStore does.
class FileStore : Pinned {
 public:
  // Creates the store if the directory `root` holds none.
  //   Errc::busy         Someone has it open.
  //   Errc::unsupported  The layout is not this program's. Nothing was changed.
  static Result<std::unique_ptr<FileStore>> open(Disk& disk, std::string root);

  // On success all chunks survive a power cut. A file that is there stays if it has exactly these bytes, and
  // is otherwise replaced in one step, which repairs it.
  //   Errc::no_space         Less than `keep_free` would be left of the disk.
  //   Errc::outcome_unknown  A sync failed; stop using the disk.
  //   any other              Some of the chunks may be there.
  Result<void> put(std::span<const Chunk> chunks, std::uint64_t keep_free = 0);

  std::vector<Content> get(std::span<const Address> addresses);
  // The same, and a chunk whose file has failed is in doubt until it is put or removed.
  std::vector<Content> check(std::span<const Address> addresses);

  // Durable on success. Fine for a chunk that is not there. Errors are those of put().
  Result<void> remove(std::span<const Address> addresses);
  // For a file that check() has found wrong. The chunk stays in doubt, also for the next process.
  Result<void> set_aside(const Address& address);
  // The same for any file. A `name` that is an address puts that chunk in doubt.
  Result<void> keep_in_quarantine(const std::string& path, const std::string& name);

  void remove_empty_shards() { shards_.remove_empty(); }  // No write may run beside it.

  // A process that was killed can leave names that only the page cache has.
  Result<void> make_durable();

  // Those whose address ends in the hex digit `part`, as the disk has them now.
  Result<std::set<Address>> list(std::uint8_t part);
  Result<bool> is_empty();

  Result<void> load_index() { return index_.load(shards_); }
  // These do not suspend, and but for the last they need the index.
  const AddressSet& names() const { return index_.names(); }
  bool claims(const Address& address) const {
    return names().contains(address) && !doubts_.contains(address);
  }
  Refusals refusals() const;
  const std::set<Address>& doubts() const { return doubts_; }

  Reserve& reserve() { return reserve_; }
  const Quarantine& quarantine() const { return quarantine_; }
  // A path that is not taken, for a file that is to be renamed into place.
  std::string new_draft();

  FileStore(Disk& disk, std::string root, std::unique_ptr<FileLock> lock);

 private:
  Result<void> check_layout();
  Result<void> create_layout();
  Result<void> apply(const DiskBatch& batch);
  std::vector<Content> read(std::span<const Address> addresses);
  Result<void> publish(std::span<const Chunk> chunks, std::span<const std::string> drafts);
  Result<void> settle(std::span<const Address> addresses, bool have_files);

  Disk& disk_;
  std::string root_;
  std::string marker_;
  std::unique_ptr<FileLock> lock_;
  Shards shards_;
  Refusals strangers_;  // Beside the shards.
  NameIndex index_;
  std::set<Address> doubts_;
  Quarantine quarantine_;
  Reserve reserve_;
  Result<void> all_syncs_;
  std::uint64_t files_staged_ = 0;
};

}  // namespace restante::chunks
