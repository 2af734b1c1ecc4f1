#include "scenarios/harness/simulated_pools.h"

#include "scenarios/scenario.h"
#include "sim/observed_store.h"
#include "sim/rados.h"

namespace restante::scenarios {
namespace {

constexpr std::string_view system_prefix = "system|";

class PoolHandle final : public ObjectStore {
 public:
  PoolHandle(sim::Process& process, bool is_system, std::uint64_t late_write_odds)
      : world_(process.world()),
        rados_(process.rados()),
        is_system_(is_system),
        late_write_odds_(late_write_odds) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override {
    std::vector<WriteOp> placed = place_all(ops);
    // The mark is written so seldom that it needs better odds.
    const bool is_mark = is_system_ && !ops.empty() && ops.front().object.space == placement::own_space;
    if (late_write_odds_ == 0 || !world_.strikes("late_write", is_mark ? 3 : late_write_odds_))
      return rados_.write(placed);
    for (WriteOp& op : placed) {
      world_.after(1ms * draw_magnitude(world_.chance(), 14), [&world = world_, op = std::move(op)] {
        world.note("rados", "fault: late write {}/{}: {}", op.object.space, op.object.name,
                   world.rados().write(op).has_value());
      });
    }
    std::vector<Result<Version>> answers(ops.size(), fail(Errc::outcome_unknown, "RADOS did not answer"));
    return answers;
  }

  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override {
    return rados_.read(place_all(ops));
  }
  Result<void> sync(Site site) override { return rados_.sync(site); }

  Result<Listing> list(const ListOp& op) override {
    ListOp placed = op;
    if (op.space) placed.space = place({op.pool, *op.space}).space;
    Listing listing = TRY(rados_.list(placed));
    std::erase_if(listing.objects,
                  [this](const ObjectId& it) { return it.space.starts_with(system_prefix) != is_system_; });
    for (ObjectId& object : listing.objects) object.space.erase(0, is_system_ ? system_prefix.size() : 0);
    return listing;
  }

  Result<void> lock(const LockOp& op) override { return rados_.lock(place_all<LockOp>({&op, 1}).front()); }
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override {
    return rados_.watch(place(object));
  }
  Result<void> notify(const ObjectId& object) override { return rados_.notify(place(object)); }

 private:
  ObjectId place(const ObjectId& object) const { return is_system_ ? in_system_pool(object) : object; }

  template <class Op>
  std::vector<Op> place_all(std::span<const Op> ops) const {
    std::vector<Op> placed(ops.begin(), ops.end());
    for (Op& op : placed) op.object = place(op.object);
    return placed;
  }

  sim::World& world_;
  ObjectStore& rados_;
  bool is_system_;
  std::uint64_t late_write_odds_;
};

std::shared_ptr<ObjectStore> open_pool(sim::Process& process, bool is_system, std::uint64_t late_write_odds) {
  struct Observed {
    Observed(sim::Process& user, bool system, std::uint64_t odds)
        : handle(user, system, odds), store(handle, user.world()) {}

    PoolHandle handle;
    sim::ObservedStore store;
  };
  const auto observed = std::make_shared<Observed>(process, is_system, late_write_odds);
  return {observed, &observed->store};
}

}  // namespace

placement::Pools open_pools(sim::Process& process, const PoolSetup& setup) {
  placement::Pools pools{.main = open_pool(process, false, setup.late_write_odds),
                         .index_pool = {"sim", 1, "index"}};
  if (!setup.has_system_pool) return pools;
  pools.system = open_pool(process, true, setup.late_write_odds);
  pools.system_pool = {"sim", 2, "system"};
  return pools;
}

ObjectId in_system_pool(ObjectId object) {
  object.space.insert(0, system_prefix);
  return object;
}

}  // namespace restante::scenarios
