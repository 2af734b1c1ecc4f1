#pragma once

#include <string>

#include "io/disk.h"

namespace restante::chunks {

// Makes ROOT/NAME, or removes what an interrupted process has left there. Never through a symbolic link.
Result<void> make_empty_directory(Disk& disk, const std::string& root, const std::string& name);

// Makes the Kv ROOT/NAME, durably and with these records. One that a power cut interrupts at birth may not
// open again, so it is made as ROOT/NAME.new.
Result<void> create_kv(Disk& disk, const std::string& root, const std::string& name,
                       const Kv::Changes& records);

}  // namespace restante::chunks
