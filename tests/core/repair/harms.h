#pragma once

#include "sim/rados.h"
#include "tests/support/results.h"

// Damage behind the back of every check.
namespace restante::harm {

inline Result<KeyValues> stored_in(sim::RadosCluster& rados, const ObjectId& object) {
  return TRY(rados.read({.object = object, .scans = {{.limit = UINT32_MAX}}})).pages.front().entries;
}

inline Result<void> flip(sim::RadosCluster& rados, const ObjectId& object, const std::string& key,
                         std::size_t bit) {
  std::string value = TRY(stored_in(rados, object)).at(key);
  char& victim = value[bit / 8 % value.size()];
  victim = static_cast<char>(victim ^ 1 << bit % 8);
  return without_value(rados.write({.object = object, .keys = {{key, value}}}));
}

inline Result<void> drop(sim::RadosCluster& rados, const ObjectId& object, const std::string& key) {
  EXPECT_TRUE(TRY(stored_in(rados, object)).contains(key)) << key;
  return without_value(rados.write({.object = object, .erase_keys = {key}}));
}

inline Result<void> drop(sim::RadosCluster& rados, const ObjectId& object) {
  EXPECT_TRUE(rados.contains(object)) << object.name;
  return without_value(rados.write({.object = object, .remove = true}));
}

inline Result<void> put_back(sim::RadosCluster& rados, const ObjectId& object, const KeyValues& older) {
  TRY(drop(rados, object));
  return without_value(rados.write({.object = object, .keys = older}));
}

}  // namespace restante::harm
