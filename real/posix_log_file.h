#pragma once

#include "io/disk.h"
#include "real/loop.h"

namespace restante::real {

// It has a thread of its own, so a commit never queues behind hashing or compression.
Result<std::unique_ptr<LogFile>> open_log_file(Loop& loop, const std::string& path);

}  // namespace restante::real
