#pragma once

#include <memory>

#include "core/embedded/options.h"
#include "io/disk.h"
#include "io/sync.h"

namespace restante::embedded {

// The Kv at ROOT/objects, which can be replaced by a compact copy while it is in use.
class Database : Pinned {
 public:
  // Of a directory that exists. It also removes what a compaction has left.
  static Result<std::unique_ptr<Kv>> open(Disk& disk, const Options& options);
  Database(Disk& disk, const Options& options, std::unique_ptr<Kv> kv)
      : disk_(disk), options_(options), kv_(std::move(kv)) {}

  Kv& kv() { return *kv_; }  // For reading, until the fiber suspends.
  Result<void> commit(const Kv::Changes& changes, Site site = Site::current());

  Result<std::uint64_t> space();  // That it takes of the disk.

  // Once a write has failed, here or beside it, no commit follows.
  Result<void> stop_unless(Result<void> written);
  const Result<void>& health() const { return health_; }

  // LMDB never gives space back, so its keys are copied. Commits go to both meanwhile.
  //
  //   After     Durable                        The next open
  //   1 copy    ROOT/objects.new, or a part    removes it
  //   2 rename  its file in place of the old   makes that durable before it commits
  Result<void> compact();

 private:
  void commit_to_copy(const Kv::Changes& changes);
  Result<bool> copy_after(std::string& last);
  Result<void> switch_to_copy();

  Disk& disk_;
  const Options& options_;
  std::unique_ptr<Kv> kv_;
  Result<void> health_;
  Mutex committing_;
  Mutex compacting_;
  Result<std::unique_ptr<Kv>> copy_;
};

}  // namespace restante::embedded
