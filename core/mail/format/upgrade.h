#pragma once

#include "core/mail/format/store_format.h"

namespace restante::mail {

// For a store without markers: whether it has had accounts.
Result<bool> has_been_used(ObjectStore& store);

// Readies a store that is new, or of 0.1.0, for its markers. `store` is the one below the CheckedStore.
//
//   After        Durable                                       0.1.0                 Who cleans up
//   1 servers    the registry of servers, in the new format    starts no server      the next process, from 1
//   2 head       and the directory's head, sealed              finds no user at all  the same
//   3 shards     and every shard, with its tally               the same              the same
//
// Errc::unsupported, with nothing changed, while a server of 0.1.0 is running.
Result<StoreFormat::Marker> upgrade_store(const Ports& ports, ObjectStore& store,
                                          std::uint32_t new_directory_shards);

// The directory's head only keeps 0.1.0 out, and stands in for lost markers.
ObjectId directory_head();
Result<void> write_directory_head(ObjectStore& store, std::uint32_t shards);

}  // namespace restante::mail
