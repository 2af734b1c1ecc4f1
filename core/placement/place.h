#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "io/object_store.h"

// Where the system namespaces are: those of the index pool that begin with "~", apart from the sweep's and
// this part's own.
namespace restante::placement {

inline constexpr const char* own_space = "~placement";

struct PoolIdentity {
  static auto fields(auto& self) { return std::tie(self.cluster, self.id, self.name); }
  // A pool can be renamed, so its name is for messages only.
  bool operator==(const PoolIdentity& other) const { return cluster == other.cluster && id == other.id; }

  std::string cluster;
  std::int64_t id = 0;
  std::string name;
};

// Every copy goes to a new generation, which has namespaces of its own. So whatever comes late, from a server
// or a tool that has been overtaken, lands where nobody looks.
struct Place {
  static auto fields(auto& self) { return std::tie(self.system_pool, self.generation); }
  bool operator==(const Place&) const = default;

  // "~admin" in generation 0, where every store begins, and "~admin@3" in generation 3.
  std::string stored_space(const std::string& space) const;
  std::string text() const;

  std::optional<PoolIdentity> system_pool;  // None for the index pool.
  std::uint64_t generation = 0;
};

// One loop's handles on the pools that it is configured with.
struct Pools {
  // Errc::invalid for a system pool other than the configured one.
  Result<ObjectStore*> store_of(const Place& place) const;

  std::shared_ptr<ObjectStore> main;
  PoolIdentity index_pool;
  std::shared_ptr<ObjectStore> system;  // Has the system pool as its Pool::index. Null without one.
  std::optional<PoolIdentity> system_pool;
  // Whether a pool of this cluster is still there.
  std::function<bool(const PoolIdentity&)> exists = [](const PoolIdentity&) { return true; };
};

bool is_system_space(Pool pool, std::string_view space);

struct StoredSpace {
  // None for any but a system namespace.
  static std::optional<StoredSpace> parse(std::string_view stored);

  std::string space;
  std::uint64_t generation = 0;
};

}  // namespace restante::placement
