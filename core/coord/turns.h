#pragma once

#include <map>
#include <memory>

#include "io/scheduler.h"
#include "io/sync.h"

namespace restante::coord {

// The fibers of a loop run in rounds, and a request takes several. So hundreds of fibers that each compute a
// little make every request slow. Those that take turns under one key count as one.
template <class Key>
class Turns : Pinned {
 public:
  // `work` must be short, and wait for no client.
  template <class Work>
  auto take(const Key& key, const Work& work) -> decltype(work()) {
    const Place place(*this, key);
    const Mutex::Lock lock(place.line().mutex);
    TRY(sleep_for(0s));
    return work();
  }

 private:
  struct Line {
    Mutex mutex;
    std::size_t length = 0;
  };

  class Place : Pinned {
   public:
    Place(Turns& turns, const Key& key) : turns_(turns), entry_(turns.lines_.try_emplace(key).first) {
      ++line().length;
    }
    ~Place() {
      if (--line().length == 0) turns_.lines_.erase(entry_);
    }
    Line& line() const { return entry_->second; }

   private:
    Turns& turns_;
    std::map<Key, Line>::iterator entry_;
  };

  std::map<Key, Line> lines_;
};

}  // namespace restante::coord
