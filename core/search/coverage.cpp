#include "core/search/coverage.h"

namespace restante::search {

Result<Coverage> Coverage::of(const index::Commit& commit) {
  const auto found = commit.user_data.find(user_data_key);
  if (found == commit.user_data.end()) return Coverage();
  std::string bytes(found->second.size() / 2, '\0');
  return codec::decode<Coverage>(codec::from_hex(found->second, bytes) ? bytes : std::string());
}

std::string Coverage::text() const { return codec::to_hex(codec::encode(*this)); }

Result<Applied> Applied::of(const index::Commit& commit) {
  return commit.position.empty() ? Applied() : codec::decode<Applied>(commit.position);
}

}  // namespace restante::search
