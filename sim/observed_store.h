#pragma once

#include <cstdint>

#include "io/object_store.h"
#include "sim/world.h"

namespace restante::sim {

// Stands in front of any ObjectStore. Counts its operations, and drops the sync or guard that Sites
// says to ignore.
class ObservedStore final : public ObjectStore {
 public:
  ObservedStore(ObjectStore& store, World& world) : store_(store), world_(world) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override;
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override;
  Result<void> sync(Site site) override;
  Result<Listing> list(const ListOp& op) override { return counted(1).list(op); }
  Result<void> lock(const LockOp& op) override { return counted(1).lock(op); }
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override { return counted(1).watch(object); }
  Result<void> notify(const ObjectId& object) override { return counted(1).notify(object); }
  Result<std::vector<StoreFlaw>> scrub(std::uint8_t part, bool repair) override {
    return store_.scrub(part, repair);
  }
  Result<void> compact() override { return store_.compact(); }
  bool is_exclusive() const override { return store_.is_exclusive(); }

 private:
  ObjectStore& counted(std::size_t count);

  ObjectStore& store_;
  World& world_;
};

}  // namespace restante::sim
