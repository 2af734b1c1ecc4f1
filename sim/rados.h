#pragma once

#include <map>
#include <string>

#include "io/object_signals.h"
#include "io/object_store.h"

namespace restante::sim {

class World;

// What the OSDs hold. Each call here is one atomic moment on them, and none suspends; RadosClient adds
// the time and the faults on the way. Scenarios may call it to look behind the servers.
class RadosCluster : Pinned {
 public:
  explicit RadosCluster(World& world) : world_(world) {}

  Result<Version> write(const WriteOp& op);
  Result<ObjectView> read(const ReadOp& op) const;
  Listing list(const ListOp& op) const;
  Result<void> lock(const LockOp& op);
  bool contains(const ObjectId& object) const { return objects_.contains(object); }
  ObjectSignals& signals() { return signals_; }

  // A full cluster takes only removals, and writes that free space and add neither an object nor data.
  void set_full(bool full) { full_ = full; }

 private:
  struct Object {
    Version version = 0;
    std::string data;
    KeyValues xattrs;
    KeyValues omap;
  };

  World& world_;
  std::map<ObjectId, Object> objects_;
  Version last_version_ = 0;
  ObjectSignals signals_;
  bool full_ = false;
};

}  // namespace restante::sim
