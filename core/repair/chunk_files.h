#pragma once

#include "core/embedded/store.h"
#include "core/repair/report.h"

namespace restante::repair {

// The embedded store's share of a scrub: its chunk files against their references.
Result<void> check_chunk_files(embedded::Store& store, Report& report);

}  // namespace restante::repair
