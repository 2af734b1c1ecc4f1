#pragma once

#include <memory>

#include "core/transfer/files/from_line.h"
#include "core/transfer/report.h"
#include "core/transfer/source.h"

namespace restante::transfer {

// The mail at `path` on the disk of `scratch`: a Maildir, an mbox, a message, or a tree of any of them. It
// borrows `report`. Its contents() are Errc::invalid if there is none.
std::unique_ptr<Source> open_file_source(const Scratch& scratch, std::string path, Report& report,
                                         LocalZone zone = {});

}  // namespace restante::transfer
