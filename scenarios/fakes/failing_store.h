#pragma once

#include <optional>

#include "io/object_store.h"

namespace restante::scenarios {

// Stands in front of a store, and turns away one chosen read or write with Errc::unavailable, or lets
// something else happen just before it.
class FailingStore final : public ObjectStore {
 public:
  explicit FailingStore(ObjectStore& store) : store_(store) {}

  // Counts the requests from 0 again.
  void fail_request(std::optional<std::uint64_t> number, std::function<void()> instead = nullptr) {
    doomed_ = number;
    instead_ = std::move(instead);
    requests_ = 0;
  }
  std::uint64_t requests() const { return requests_; }

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override {
    return is_doomed() ? failures<Version>(ops.size()) : store_.write(ops);
  }
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override {
    return is_doomed() ? failures<ObjectView>(ops.size()) : store_.read(ops);
  }
  Result<void> sync(Site site) override { return store_.sync(site); }
  Result<Listing> list(const ListOp& op) override { return store_.list(op); }
  Result<void> lock(const LockOp& op) override { return store_.lock(op); }
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override { return store_.watch(object); }
  Result<void> notify(const ObjectId& object) override { return store_.notify(object); }

 private:
  bool is_doomed() {
    if (requests_++ != doomed_) return false;
    if (instead_) instead_();
    return !instead_;
  }

  template <class T>
  static std::vector<Result<T>> failures(std::size_t count) {
    return std::vector<Result<T>>(count, fail(Errc::unavailable, "the request is turned away"));
  }

  ObjectStore& store_;
  std::optional<std::uint64_t> doomed_;
  std::function<void()> instead_;
  std::uint64_t requests_ = 0;
};

}  // namespace restante::scenarios
