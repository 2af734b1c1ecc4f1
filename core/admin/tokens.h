#pragma once

#include <cstdint>
#include <string_view>

#include "core/admin/options.h"
#include "io/disk.h"

namespace restante::admin {

enum class Role : std::uint8_t { none, read, full };

inline bool has_tokens(const Options& options) {
  return !options.token_file.empty() || !options.read_token_file.empty();
}

// The tokens of one file. Errc::invalid, naming the cause, for one that is unfit.
Result<std::vector<std::string>> read_tokens(Disk& disk, const std::string& path);
Result<void> check_token_files(Disk& disk, const Options& options);

// By the value of an Authorization field. The files are read each time, so a change needs no restart.
Result<Role> role_of(Disk& disk, const Options& options, std::string_view authorization);

}  // namespace restante::admin
