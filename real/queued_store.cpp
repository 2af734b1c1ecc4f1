#include "real/queued_store.h"

#include "io/object_signals.h"
#include "io/sync.h"

namespace restante::real {
namespace {

// The owner's watch is touched only by the owner's loop, and the wake-ups only by the watcher's.
class QueuedWatch final : public Watch {
 public:
  QueuedWatch(Loop& owner, std::unique_ptr<Watch> owners, std::shared_ptr<WakeUps> wake_ups)
      : owner_(owner), owners_(std::move(owners)), wake_ups_(std::move(wake_ups)) {}
  ~QueuedWatch() override {
    wake_ups_->forward_to(nullptr);
    owner_.post([watch = std::move(owners_)]() mutable { watch.reset(); });
  }

  Result<void> next(Instant deadline) override { return wake_ups_->next(deadline); }
  bool forward_to(const Listener& listener) override { return wake_ups_->forward_to(listener); }

 private:
  Loop& owner_;
  std::unique_ptr<Watch> owners_;
  std::shared_ptr<WakeUps> wake_ups_;
};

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
  const auto wake_ups = std::make_shared<WakeUps>();
  const auto pass_on = [wake_ups, &watcher = loop_](bool is_broken) {
    watcher.post([=] { is_broken ? wake_ups->close() : wake_ups->wake(); });
  };
  Result<std::unique_ptr<Watch>> owners = on_owner([&] {
    Result<std::unique_ptr<Watch>> watch = owner_.store.watch(object);
    const bool is_passed_on = !watch || (*watch)->forward_to(pass_on);
    INVARIANT(is_passed_on);
    return watch;
  });
  return std::make_unique<QueuedWatch>(owner_.loop, TRY(std::move(owners)), wake_ups);
}

Result<void> QueuedStore::notify(const ObjectId& object) {
  return on_owner([&] { return owner_.store.notify(object); });
}

Result<std::vector<StoreFlaw>> QueuedStore::scrub(std::uint8_t part, bool repair) {
  return on_owner([&] { return owner_.store.scrub(part, repair); });
}

Result<void> QueuedStore::compact() {
  return on_owner([&] { return owner_.store.compact(); });
}

}  // namespace restante::real
