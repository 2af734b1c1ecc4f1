#include "core/placement/mark.h"

#include <fmt/core.h>

#include "core/codec/seal.h"
#include "core/placement/contents.h"

namespace restante::placement {
namespace {

constexpr const char* order_key = "order";

// By hand, since its neighbour is compared by order.
std::string sealed(const Mark& mark) {
  return codec::Place{Mark::object().space, Mark::object().name, Mark::key}.seal(codec::encode(mark));
}

// The order only rises, so a write of a tool that was overtaken cannot undo one of its successor.
Result<void> write_mark(const Pools& pools, std::uint64_t term, std::optional<std::uint64_t> generation) {
  const std::string order = codec::sortable(2 * term + (generation ? 0 : 1));
  WriteOp op{.object = Mark::object(),
             .keys = {{Mark::key, sealed({pools.index_pool, generation})}, {order_key, order}}};
  op.guards = {Guard::key_below(order_key, order)};
  const Result<Version> written = pools.system->write_one(op);
  if (failed_with(written, Errc::conflict)) return fail(Errc::busy, "another tool has taken over");
  TRY(written);
  return {};
}

Result<bool> is_an_index_pool(ObjectStore& pool) {
  return TRY(read_record<Fence>(pool)) ||
         !TRY(list_generations(pool, [](std::uint64_t) { return true; })).empty();
}

}  // namespace

Result<std::optional<Mark>> read_mark(const Pools& pools) {
  std::optional<Mark> mark = TRY(read_record<Mark>(*pools.system));
  if (!mark || mark->index_pool == pools.index_pool) return mark;
  return fail(Errc::invalid,
              fmt::format("the system pool '{}' belongs to the store with the index pool '{}' (id {})",
                          pools.system_pool->name, mark->index_pool.name, mark->index_pool.id));
}

// The mark is never removed, so "absent" does not recur. A pool without omap fails here, with nothing moved.
Result<void> claim_system_pool(const Pools& pools) {
  if (TRY(read_mark(pools))) return {};
  // A cleanup would take another store's state for spent copies. A rival tool's copy comes after its mark.
  if (TRY(is_an_index_pool(*pools.system)) && !TRY(read_mark(pools)))
    return fail(Errc::invalid, fmt::format("the pool '{}' holds another store", pools.system_pool->name));
  WriteOp op{.object = Mark::object(), .keys = {{Mark::key, sealed({pools.index_pool})}}};
  op.guards = {Guard::absent()};
  const Result<Version> created = pools.system->write_one(op);
  if (TRY(read_mark(pools))) return {};
  if (!created) return fail("cannot write omap to the system pool", created.error());
  return fail(Errc::corrupt, "the mark has vanished");
}

Result<void> commit_mark(const Pools& pools, std::uint64_t term, std::uint64_t generation) {
  return write_mark(pools, term, generation);
}

Result<void> retire_mark(const Pools& pools, std::uint64_t term) {
  return write_mark(pools, term, std::nullopt);
}

Result<void> replace_mark(const Pools& pools, std::uint64_t generation) {
  TRY(pools.system->write_one({.object = Mark::object(),
                               .erase_keys = {order_key},
                               .keys = {{Mark::key, sealed({pools.index_pool, generation})}}}));
  return {};
}

}  // namespace restante::placement
