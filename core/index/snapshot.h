#pragma once

#include "core/index/segment_reader.h"

namespace restante::index {

// One commit, for reading. Writers that share the Cache keep its files for as long as it exists.
class Snapshot : Pinned {
 public:
  Snapshot(Storage& storage, Cache& cache, Commit commit);
  ~Snapshot();

  const Commit& commit() const { return commit_; }
  SegmentReader read(const Segment& segment) const { return {storage_, &cache_, segment}; }

 private:
  Storage& storage_;
  Cache& cache_;
  Commit commit_;
  std::vector<std::multiset<std::string>::iterator> uses_;
};

// Runs `body` on the newest commit, and returns false if there is none. Any other writer can take files away.
// Then it starts again on the commit that is the newest by then, so `body` must begin by forgetting an
// earlier try.
//   Errc::corrupt  The newest commit is damaged.
//   Errc::busy     Writers kept outrunning it.
Result<bool> read_newest(Storage& storage, Cache& cache,
                         const std::function<Result<void>(const Snapshot&)>& body);

// Errc::corrupt for counts that readers could not hold.
Result<void> check_counts(const Commit& commit);

}  // namespace restante::index
