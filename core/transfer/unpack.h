#pragma once

#include <span>

#include "core/transfer/report.h"
#include "io/disk.h"

namespace restante::transfer {

// For a store that has lost its records: writes the messages of the packs among `files`, which are chunk
// files or whole objects, as DIRECTORY/MAILBOX-ID/MESSAGE-ID.eml with the time of their arrival. Other files
// are passed over, but no pack at all is Errc::not_found. Durable on success.
Result<void> unpack(Disk& disk, std::span<const std::string> files, const std::string& directory,
                    Report& report);

}  // namespace restante::transfer
