#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "core/admin/options.h"
#include "core/admin/role.h"
#include "io/disk.h"

namespace restante::admin {

inline bool has_tokens(const Options& options) {
  return !options.token_file.empty() || !options.support_token_file.empty() ||
         !options.read_token_file.empty();
}

// The tokens of one file. Errc::invalid, naming the cause, for one that is unfit.
Result<std::vector<std::string>> read_tokens(Disk& disk, const std::string& path);
Result<void> check_token_files(Disk& disk, const Options& options);

bool is_same_secret(std::string_view first, std::string_view second);

// The files are read each time, so a change needs no restart. The first tries the tokens from the highest
// role down. The last takes the value of an Authorization field.
Result<Role> role_of_first(Disk& disk, const Options& options,
                           const std::function<bool(const std::string& token)>& fits);
Result<Role> role_of_token(Disk& disk, const Options& options, std::string_view token);
Result<Role> role_of(Disk& disk, const Options& options, std::string_view authorization);

}  // namespace restante::admin
