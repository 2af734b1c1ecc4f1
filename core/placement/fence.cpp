#include "core/placement/fence.h"

#include <fmt/core.h>

namespace restante::placement {

Result<Fence> Fence::read(const Pools& pools) { return of(pools, TRY(read_record<Fence>(*pools.main))); }

Result<Fence> Fence::of(const Pools& pools, std::optional<Fence> stored) {
  if (!stored) return Fence{.index_pool = pools.index_pool};
  const PoolIdentity& named = stored->index_pool;
  if (named == pools.index_pool) return *std::move(stored);
  return fail(Errc::invalid,
              fmt::format("the index pool is a copy: its fence belongs to the pool '{}' (id {}) of "
                          "the cluster {}",
                          named.name, named.id, named.cluster));
}

bool Fence::has_given_up(std::uint64_t generation) const {
  return generation <= last_generation && generation != live.generation &&
         (!move || generation != move->target.generation);
}

}  // namespace restante::placement
