#pragma once

#include "core/metrics/meters.h"
#include "io/object_store.h"

namespace restante::metrics {

// Counts and times what passes through to another store.
class MeteredStore final : public ObjectStore {
 public:
  MeteredStore(ObjectStore& store, Clock& clock, Meters& meters)
      : store_(store), clock_(clock), meters_(meters) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override;
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override;
  Result<void> sync(Site site) override;
  Result<Listing> list(const ListOp& op) override;
  Result<void> lock(const LockOp& op) override;
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override;
  Result<void> notify(const ObjectId& object) override;
  Result<std::vector<StoreFlaw>> scrub(std::uint8_t part, bool repair) override {
    return store_.scrub(part, repair);
  }
  Result<void> compact() override { return store_.compact(); }
  bool is_exclusive() const override { return store_.is_exclusive(); }

 private:
  template <class Call>
  std::invoke_result_t<Call> metered(StoreCall kind, const Call& call);

  ObjectStore& store_;
  Clock& clock_;
  Meters& meters_;
};

}  // namespace restante::metrics
