#include "sim/sites.h"

#include <fmt/core.h>

namespace restante::sim {

bool Sites::honour(const Site& site, std::set<std::string>& seen) {
  const auto [verdict, is_new] = verdicts_.try_emplace({site.file_name(), site.line(), &seen});
  if (!is_new) return verdict->second;
  // The rest of the path depends on where the build ran.
  const std::string_view path = site.file_name();
  const std::size_t folder = path.rfind('/', path.rfind('/') - 1) + 1;
  return verdict->second =
             *seen.insert(fmt::format("{}:{}", path.substr(folder), site.line())).first != ignored_;
}

}  // namespace restante::sim
