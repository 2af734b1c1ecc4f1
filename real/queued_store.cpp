#include "real/queued_store.h"

#include "io/object_signals.h"
#include "io/sync.h"

namespace restante::real {
namespace {

struct Bridge {
  WakeUps wake_ups;  // Touched only by the watcher's loop.
  Event dropped;     // Touched only by the owner's loop.
};

class QueuedWatch final : public Watch {
 public:
  QueuedWatch(Loop& owner, std::shared_ptr<Bridge> bridge) : owner_(owner), bridge_(std::move(bridge)) {}
  ~QueuedWatch() override {
    owner_.post([bridge = bridge_] { bridge->dropped.set(); });
  }

  Result<void> next(Instant deadline) override { return bridge_->wake_ups.next(deadline); }

 private:
  Loop& owner_;
  std::shared_ptr<Bridge> bridge_;
};

void forward_wake_ups(Watch& watch, Loop& watcher, const std::shared_ptr<Bridge>& bridge) {
  (void)with_tasks([&](TaskGroup& tasks) {
    tasks.spawn([&] {
      while (watch.next(never)) watcher.post([bridge] { bridge->wake_ups.wake(); });
      watcher.post([bridge] { bridge->wake_ups.close(); });
    });
    return bridge->dropped.wait();
  });
}

}  // namespace

auto QueuedStore::on_owner(const auto& call) {
  std::optional<decltype(call())> result;
  Event done;
  owner_.loop.post([&] {
    owner_.tasks.spawn([&] {
      result.emplace(call());
      loop_.post([&done] { done.set(); });
    });
  });
  done.wait_shielded();
  INVARIANT(result.has_value());
  return std::move(*result);
}

std::vector<Result<Version>> QueuedStore::write(std::span<const WriteOp> ops) {
  return on_owner([&] { return owner_.store.write(ops); });
}

std::vector<Result<ObjectView>> QueuedStore::read(std::span<const ReadOp> ops) {
  return on_owner([&] { return owner_.store.read(ops); });
}

Result<void> QueuedStore::sync(Site site) {
  return on_owner([&] { return owner_.store.sync(site); });
}

Result<Listing> QueuedStore::list(const ListOp& op) {
  return on_owner([&] { return owner_.store.list(op); });
}

Result<void> QueuedStore::lock(const LockOp& op) {
  return on_owner([&] { return owner_.store.lock(op); });
}

Result<std::unique_ptr<Watch>> QueuedStore::watch(const ObjectId& object) {
  auto bridge = std::make_shared<Bridge>();
  TRY(on_owner([&]() -> Result<void> {
    std::unique_ptr<Watch> watch = TRY(owner_.store.watch(object));
    owner_.tasks.spawn(
        [watch = std::move(watch), &watcher = loop_, bridge] { forward_wake_ups(*watch, watcher, bridge); });
    return {};
  }));
  return std::make_unique<QueuedWatch>(owner_.loop, bridge);
}

Result<void> QueuedStore::notify(const ObjectId& object) {
  return on_owner([&] { return owner_.store.notify(object); });
}

Result<std::vector<StoreFlaw>> QueuedStore::scrub(std::uint8_t part, bool repair) {
  return on_owner([&] { return owner_.store.scrub(part, repair); });
}

}  // namespace restante::real
