#include "core/placement/fence.h"

#include <fmt/core.h>

#include "core/placement/trace.h"

namespace restante::placement {

// A whole move may have run between the first two reads.
Result<Fence> Fence::read(const Pools& pools) {
  std::optional<Fence> stored = TRY(read_record<Fence>(*pools.main));
  if (!stored && TRY(read_record<Trace>(*pools.main))) {
    stored = TRY(read_record<Fence>(*pools.main));
    if (!stored)
      return fail(Errc::invalid,
                  "the record of where the store-wide state is has been lost: run `system recover`");
  }
  return of(pools, std::move(stored));
}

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
