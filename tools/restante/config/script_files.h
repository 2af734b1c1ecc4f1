#pragma once

#include <string>

#include "io/result.h"

namespace restante::program {

// "-" is standard input. Of one that is too long it reads only enough for the compiler to say so.
Result<std::string> read_script_file(const std::string& path);

}  // namespace restante::program
