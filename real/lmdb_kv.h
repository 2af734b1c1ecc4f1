#pragma once

#include <memory>
#include <string>

#include "io/kv.h"
#include "real/loop.h"

namespace restante::real {

// The unnamed database of the LMDB environment in `directory`. Reads run on the loop's thread, commits on
// a thread of their own, and the map doubles whenever it is full.
Result<std::unique_ptr<Kv>> open_lmdb(Loop& loop, const std::string& directory);

}  // namespace restante::real
