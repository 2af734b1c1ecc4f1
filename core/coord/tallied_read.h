#pragma once

#include <functional>

#include "core/coord/tally.h"

// Reads of a GuardedObject that take no absence on trust.
namespace restante::coord {

// Like read_whole(). A key that may be lost comes back with a damaged value, and a scan that may lack a key
// has a damaged value too. So whoever decodes the answer gets Errc::corrupt. That covers the scans whose
// prefix is no longer than a bucket's name. An object that has never been written is Errc::not_found.
//
// Proving that a key is absent can take a second read. It is spared if the answer `is_enough` as it stands.
Result<ObjectView> read_tallied(ObjectStore& store, ReadOp op, const Shape& shape = {},
                                const std::function<bool(const ObjectView&)>& is_enough = nullptr);

// Reads the whole object. Errc::corrupt, with the reason, if any of it is damaged or lost; Errc::not_found if
// it has never been written. It works on a busy object, and then passes over the buckets that change
// meanwhile.
Result<void> inspect(ObjectStore& store, const ObjectId& object, const Shape& shape = {});

}  // namespace restante::coord
