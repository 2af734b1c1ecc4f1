#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "io/port.h"
#include "io/result.h"

namespace restante {

// A new, empty directory that is removed with all it holds.
class TempDirectory : Pinned {
 public:
  TempDirectory() : path_(std::filesystem::temp_directory_path() / "restante-XXXXXX") {
    INVARIANT(::mkdtemp(path_.data()) != nullptr);
  }
  ~TempDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace restante
