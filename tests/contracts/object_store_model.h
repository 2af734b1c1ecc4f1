#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/object_store.h"

namespace restante {

// What an ObjectStore must answer to valid requests. It shares no logic with any store, so that they
// cannot agree on a mistake. Its locks never expire.
class StoreModel {
 public:
  // Each store picks its own version numbers, so here a guard names one by how it relates to the
  // version that the object had when the batch began.
  static constexpr Version current_version = 1;
  static constexpr Version older_version = 2;
  static constexpr Version newer_version = 3;

  std::vector<Result<void>> write(const std::vector<WriteOp>& batch);
  Result<ObjectView> read(const ReadOp& op) const;  // Without a version.
  Result<void> lock(const LockOp& op);
  std::multiset<std::string> names(Pool pool, const std::string& space) const;

 private:
  struct Object {
    std::string data;
    KeyValues xattrs;
    KeyValues omap;
    std::string holder;
  };

  Result<void> write_one(const WriteOp& op, bool changed_in_batch);

  std::map<ObjectId, Object> objects_;
};

}  // namespace restante
