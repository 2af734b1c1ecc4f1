#pragma once

#include <functional>
#include <list>
#include <map>
#include <utility>

#include "io/port.h"

namespace restante::coord {

// A map that knows which entry was used longest ago. Its owner decides what to evict, and when.
template <class Key, class Value>
class Lru : Pinned {
 public:
  std::size_t size() const { return by_key_.size(); }

  // Null if there is none. Else the entry becomes the newest.
  Value* use(const Key& key) {
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    oldest_first_.splice(oldest_first_.end(), oldest_first_, found->second);
    return &found->second->second;
  }

  // Requires: there is no entry for `key`.
  Value& add(Key key, Value value) {
    const auto entry = oldest_first_.emplace(oldest_first_.end(), std::move(key), std::move(value));
    by_key_.emplace(entry->first, entry);
    return entry->second;
  }

  // These two require an entry.
  const std::pair<Key, Value>& oldest() const { return oldest_first_.front(); }
  void evict_oldest() {
    by_key_.erase(oldest().first);
    oldest_first_.pop_front();
  }

 private:
  using Entries = std::list<std::pair<Key, Value>>;

  Entries oldest_first_;
  std::map<std::reference_wrapper<const Key>, typename Entries::iterator, std::less<Key>> by_key_;
};

}  // namespace restante::coord
