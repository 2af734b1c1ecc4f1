#pragma once

#include <map>
#include <set>
#include <string>

#include "scenarios/harness/cluster.h"
#include "sim/file_system.h"

namespace restante::scenarios {

// Damages a cluster's store behind its servers' backs: one bit of any value or key, or any key, object or
// pool. Every kind of record is as likely as the next, however many there are of it.
class Harms : Pinned {
 public:
  Harms(sim::World& world, Cluster& cluster) : world_(world), random_(world.workload()), cluster_(cluster) {}

  // Says which letter a chunk of a blob belongs to. It harms no other chunks, except with their pool.
  void note_chunk(const ObjectId& object, std::string_view bytes, std::uint64_t letter);

  // The same for the packs that there are now. A later one is harmed only on RADOS.
  Result<void> note_pack(const ObjectId& object, std::string_view bytes);

  Result<void> strike();  // Does not suspend.

  // The letters whose own bytes it has harmed.
  bool has_spoiled(std::uint64_t letter) const { return spoiled_.contains(letter); }
  bool has_taken_data_pool() const { return has_taken_data_pool_; }

 private:
  enum class Kind : std::uint8_t { flip_value, drop_key, flip_key, drop_object };

  Result<bool> strike_rados(Kind kind);
  Result<bool> strike_records(Kind kind);
  Result<bool> strike_chunk_file(Kind kind);
  Result<void> drop_pool(Pool pool);
  Result<void> change_records(const Kv::Changes& changes);
  Result<sim::FileSystem::NodeRef> records_file();
  bool may_spoil(const std::string& name);
  void flip(std::string& bytes);
  void harm_one(Kind kind, KeyValues& values);

  template <class T>
  const T& pick_by_kind(const std::map<std::string, std::vector<T>>& by_kind) {
    return random_.pick(
        std::next(by_kind.begin(), static_cast<std::ptrdiff_t>(random_.below(by_kind.size())))->second);
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  std::map<std::string, std::set<std::uint64_t>>
      letters_;  // By the name of a chunk's object, and by its address.
  std::set<std::uint64_t> spoiled_;
  bool has_taken_data_pool_ = false;
};

}  // namespace restante::scenarios
