#pragma once

#include <functional>
#include <map>

#include "core/placement/fence.h"

// What the tools do with all objects of a place. Every call lists a pool, and heeds cancellation.
namespace restante::placement {

using Progress = std::function<void(const std::string&)>;

// The digest of each object by "NAMESPACE/NAME": of its data, xattrs and omap, but not its version or locks.
// An object that holds nothing, such as one that is only locked or watched, is left out.
using Manifest = std::map<std::string, Digest>;

Digest digest_of(const Manifest& manifest);

// The objects of the system namespaces in one pool whose generation is `wanted`, by their stored names.
Result<std::vector<ObjectId>> list_generations(ObjectStore& pool,
                                               const std::function<bool(std::uint64_t)>& wanted);

Result<Manifest> read_manifest(const Pools& pools, const Place& place, const Progress& progress);

// Raises the version of each object at `from`, then reads it and writes it to `to`. Returns what it read.
// Requires: nobody else ever writes to `to` before it is live. After an error `to` must never become live,
// since a write may yet land there.
Result<Manifest> copy_place(const Pools& pools, const Place& from, const Place& to, const Progress& progress);

}  // namespace restante::placement
