#pragma once

#include "core/migrate/dovecot/tools.h"

namespace restante::migrate::dovecot {

// The parts of a name that a path shows. Those that it does not are empty.
struct NameParts {
  std::string user;
  std::string local;
  std::string domain;
};

enum class Extent : std::uint8_t { whole, to_last_variable };

// Visits each path that fits a template such as "/var/vmail/%d/%1n/%n".
Result<void> for_each_path(
    Tools& tools, std::string_view path_template, Extent extent,
    const std::function<Result<void>(const std::string& path, const NameParts&)>& visit);

}  // namespace restante::migrate::dovecot
