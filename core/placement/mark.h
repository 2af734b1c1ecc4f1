#pragma once

#include "core/placement/fence.h"

namespace restante::placement {

// The record in a system pool that says whose it is, for good, and which generation is whole in it. A server
// needs the fence and the mark to agree, so it never takes a wrong or emptied pool for a store without users.
struct Mark {
  static constexpr codec::Format format{"placement mark", 1};
  static auto fields(auto& self) { return std::tie(self.index_pool, self.generation); }
  static constexpr const char* key = "mark";
  static ObjectId object() { return {Pool::index, own_space, "mark"}; }

  PoolIdentity index_pool;
  std::optional<std::uint64_t> generation;  // None while it is only claimed, and once it is retired.
};

// All need a configured system pool. Errc::invalid if that belongs to another store.
Result<std::optional<Mark>> read_mark(const Pools& pools);
Result<void> claim_system_pool(const Pools& pools);

// For a pool that has been claimed. `term` is that of the caller's lease, in which it may commit once and
// then retire once. Errc::busy if a later term has written.
Result<void> commit_mark(const Pools& pools, std::uint64_t term, std::uint64_t generation);
Result<void> retire_mark(const Pools& pools, std::uint64_t term);

// For a recovery: whatever it was before.
Result<void> replace_mark(const Pools& pools, std::uint64_t generation);

}  // namespace restante::placement
