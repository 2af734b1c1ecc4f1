#pragma once

#include "io/object_store.h"
#include "io/task_group.h"
#include "real/loop.h"

namespace restante::real {

// An ObjectStore that belongs to another loop of this process. Each call becomes a fiber there.
class QueuedStore final : public ObjectStore {
 public:
  struct Owner {
    Loop& loop;
    TaskGroup& tasks;  // Join it after the calling loop has stopped, and before that loop is destroyed.
    ObjectStore& store;
  };

  QueuedStore(Loop& loop, const Owner& owner) : loop_(loop), owner_(owner) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override;
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override;
  Result<void> sync(Site site) override;
  Result<Listing> list(const ListOp& op) override;
  Result<void> lock(const LockOp& op) override;
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override;
  Result<void> notify(const ObjectId& object) override;
  Result<std::vector<StoreFlaw>> scrub(std::uint8_t part, bool repair) override;
  Result<void> compact() override;
  bool is_exclusive() const override { return true; }

 private:
  auto on_owner(const auto& call);

  Loop& loop_;
  Owner owner_;
};

}  // namespace restante::real
