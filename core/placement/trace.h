#pragma once

#include "core/placement/fence.h"

namespace restante::placement {

// The record beside the fence that tells a store which has lost its fence from one that never had any. It is
// written before a place other than Place{} becomes live, and is never removed. While the fence is there, it
// means nothing, so its writes need no guard.
struct Trace {
  static constexpr codec::Format format{"placement trace", 1};
  static auto fields(auto& self) { return std::tie(self.place); }
  static constexpr const char* key = "trace";
  static ObjectId object() { return {Pool::index, own_space, "trace"}; }

  Place place;  // That has been about to become live.
};

inline Result<void> leave_trace(const Pools& pools, const Place& place) {
  return without_value(
      checked(*pools.main)
          .write_one({.object = Trace::object(), .keys = {{Trace::key, codec::encode(Trace{place})}}}));
}

}  // namespace restante::placement
