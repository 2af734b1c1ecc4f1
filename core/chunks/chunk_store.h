#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/chunks/address_locks.h"
#include "core/chunks/environments.h"
#include "core/chunks/file_store.h"
#include "core/chunks/lmdb_store.h"
#include "core/chunks/options.h"
#include "io/sync.h"

namespace restante::chunks {

// The chunks under one directory: those in files, and those in ROOT/chunks.mdb while there is one.
//
// Which chunks only the environment holds is never recorded. They are its keys, less those that the files
// claim, so none can be in neither view. And no call outlives its caller, since storage ignores cancellation.
//
// Calls suspend, and any fiber may make them. A write fails with
//   Errc::no_space         if it would eat into the reserve.
//   Errc::outcome_unknown  once a sync or a commit has failed, from then on: see failure().
//   any other              with any part of it done.
// Where there is an environment that cannot be opened, whatever depends on it is Errc::unavailable.
class ChunkStore : Pinned {
 public:
  // With the errors of FileStore::open().
  static Result<std::unique_ptr<ChunkStore>> open(Disk& disk, const std::string& root,
                                                  const Options& options);

  // Durable on success, and repairs what was there. It leaves `headroom` above the reserve.
  Result<void> put(std::span<const Chunk> chunks, std::uint64_t headroom = 0);
  // Durable on success, in both stores, and behind any write of these addresses that came before.
  Result<void> remove(std::span<const Address> addresses);

  // From whichever store has it sound. Changes nothing on the disk.
  std::vector<Content> get(std::span<const Address> addresses);
  // For a reader with checksums of its own: the bytes as they are, even of a file that has been set aside.
  std::vector<Result<std::string>> get_unchecked(std::span<const Part> parts);
  // Like get(), but a file that has failed is written anew from the environment, or else set aside.
  std::vector<Content> mend(std::span<const Address> addresses);

  void remove_empty_shards();

  // As FileStore's, for both stores.
  Result<std::set<Address>> list(std::uint8_t part);
  Result<bool> is_empty();

  // The first `limit` chunks that follow `after`, in order: those in doubt too, until they are set aside.
  Result<std::vector<Address>> page(const std::optional<Address>& after, std::size_t limit);
  // Sound or not. It looks at the disk, and does not suspend.
  Result<bool> has_copy(const Address& address);

  // These need the files' index, and do not suspend.
  Result<bool> holds(const Address& address);  // In a copy that nothing speaks against.
  Result<std::vector<Address>> damaged();      // Those that ought to be held, and are not.

  // Each rises whenever the chunks that are held change; the second only when one may have gone.
  std::uint64_t changes() const { return gains_ + losses_; }
  std::uint64_t losses() const { return losses_; }
  const std::optional<Error>& failure() const { return failure_; }
  Result<void> wait_for_failure() { return failed_.wait(); }

  // The rest is for the migration.

  FileStore& files() { return *files_; }
  const Environments& environments() const { return environments_; }
  bool is_on_lmdb() const { return options_.engine == Engine::lmdb && lmdb_; }
  void leave_lmdb();  // New chunks go to files from now on.

  // Runs `work` with the environment, or with null if there is none, and keeps it from being retired
  // meanwhile. `work` has the locks of `addresses`, and must not call the functions above that suspend.
  Result<void> with_lmdb(std::span<const Address> addresses,
                         const std::function<Result<void>(LmdbStore*)>& work);
  // Gives files to those that are still sound in the environment.
  Result<void> copy(std::span<const Address> addresses, std::uint64_t headroom);
  // Takes their files away again, where the environment has them sound.
  Result<void> uncopy(std::span<const Address> addresses);
  // In the order of their keys, and letting other work go on. `visit` must not suspend.
  Result<void> for_each_record(const std::function<void(const LmdbStore::Record&)>& visit);
  Result<void> make_durable();

  // Waits for the calls under way and holds off new ones. Then it retires the environment, if `approve`,
  // which must not suspend, still agrees. What is slow is left to reap().
  Result<void> retire(const std::function<Result<void>(LmdbStore&)>& approve);
  Result<void> reap(std::uint64_t& space);  // Adds the space that comes back.
  // Looks at the disk again, if an environment could not be opened or sorted out.
  Result<void> recover();

  ChunkStore(Disk& disk, std::string root, const Options& options, std::unique_ptr<FileStore> files);

 private:
  Result<void> find_environment();
  Result<void> put_on_lmdb(std::span<const Chunk> chunks, std::uint64_t keep_free);
  void keep_rollback_copies(std::span<const Chunk> chunks);
  std::vector<Content> examine(std::span<const Address> addresses);
  void fall_back(std::span<const Address> addresses, std::span<Content> contents, bool has_lanes);
  Result<void> check_writable() const;
  std::unexpected<Error> disordered() const;
  template <class T>
  Result<T> watch(Result<T> result);

  Disk& disk_;
  std::string root_;
  Options options_;
  std::unique_ptr<FileStore> files_;
  Environments environments_;
  std::optional<LmdbStore> lmdb_;
  Result<void> lmdb_is_known_;  // Else there may be one, although `lmdb_` is empty.
  SharedMutex lmdb_in_use_;
  AddressLocks locks_;
  std::uint64_t gains_ = 0;
  std::uint64_t losses_ = 0;
  std::optional<Error> failure_;
  Event failed_;
};

}  // namespace restante::chunks
