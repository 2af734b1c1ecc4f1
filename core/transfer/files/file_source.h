#pragma once

#include <memory>

#include "core/transfer/report.h"
#include "core/transfer/source.h"
#include "io/disk.h"

namespace restante::transfer {

// The mail at `path`: a Maildir, an mbox, a message, or a tree of any of them. It borrows `disk` and
// `report`. Its contents() are Errc::invalid if there is none.
std::unique_ptr<Source> open_file_source(Disk& disk, std::string path, Report& report);

}  // namespace restante::transfer
