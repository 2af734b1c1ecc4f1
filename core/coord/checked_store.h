#pragma once

#include <functional>

#include "io/object_store.h"

namespace restante::coord {

// Seals every omap value and xattr on its way into another store, and checks it on its way out; see
// codec/seal.h. A value that fails is handed on as a damaged one, so it spoils no other in the same answer.
// Guard::key_below does not work through it.
//
// It also marks the writes of a fiber that is FreeingSpace.
class CheckedStore final : public ObjectStore {
 public:
  // Asked before each read and write. Says whether omap values of 0.1.0 may be left; its error fails the
  // call.
  using Gate = std::function<Result<bool>(bool writes)>;
  static Result<bool> accept_unsealed(bool /*writes*/) { return true; }

  CheckedStore(ObjectStore& store, Gate gate) : store_(store), gate_(std::move(gate)) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override;
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override;
  Result<void> sync(Site site) override { return store_.sync(site); }
  Result<Listing> list(const ListOp& op) override { return store_.list(op); }
  Result<void> lock(const LockOp& op) override;
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override { return store_.watch(object); }
  Result<void> notify(const ObjectId& object) override { return store_.notify(object); }
  Result<std::vector<StoreFlaw>> scrub(std::uint8_t part, bool repair) override {
    return store_.scrub(part, repair);
  }
  Result<void> compact() override { return store_.compact(); }
  bool is_exclusive() const override { return store_.is_exclusive(); }

  // Hears of each write that is refused for lack of space. It must not suspend.
  std::function<void()>& shortage_listener() { return shortage_listener_; }

 private:
  ObjectStore& store_;
  Gate gate_;
  std::function<void()> shortage_listener_;
};

// Seals the omap values that 0.1.0 has left in an object. `store` is the one below a CheckedStore. Deferred,
// and safe beside any other work.
Result<void> seal_old_values(ObjectStore& store, const ObjectId& object);

}  // namespace restante::coord
