#pragma once

#include "io/disk.h"

namespace restante::real {

// What Disk::apply() does. It blocks.
Result<void> run_batch(const DiskBatch& batch);

}  // namespace restante::real
