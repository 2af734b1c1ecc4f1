#include "core/embedded/records.h"

#include <algorithm>

#include "io/scheduler.h"

namespace restante::embedded {
namespace {

constexpr std::size_t walked_at_once = 1024;
constexpr std::size_t walked_bytes = 4UZ << 20;
// Past the versions of the objects that have been removed since the newest of the others was written.
constexpr Version lost_versions = 1ULL << 32;

}  // namespace

Result<void> Records::load_meta() {
  const Result<std::optional<Meta>> stored = find<Meta>(Meta::key);
  TRY(tolerate(Errc::corrupt, stored));
  if (stored && *stored) {
    meta_ = **stored;
    return {};
  }
  Version highest = 0;
  TRY(walk(kv_, "O", [&](const std::string& key, std::string value) -> Result<void> {
    highest = std::max(highest, decode<ObjectRecord>(key, std::move(value)).value_or(ObjectRecord()).version);
    return {};
  }));
  if (highest == 0) return fail(Errc::corrupt, "the store has neither its own record nor any object");
  meta_.last_version = highest + lost_versions;
  put(Meta::key, meta_);
  return {};
}

Result<void> walk(StagedKv& kv, const std::string& prefix,
                  const std::function<Result<void>(const std::string& key, std::string value)>& visit,
                  const std::function<Result<void>()>& between) {
  for (std::string next = prefix.empty() ? std::string(1, '\0') : prefix;;) {
    std::vector<std::pair<std::string, std::string>> batch;
    std::size_t bytes = 0;
    bool has_more = false;
    TRY(kv.scan(next, [&](std::string_view key, std::string_view value) {
      if (!key.starts_with(prefix)) return false;
      has_more = batch.size() == walked_at_once || bytes > walked_bytes;
      if (!has_more) batch.emplace_back(key, value);
      bytes += value.size();
      return !has_more;
    }));
    for (auto& [key, value] : batch) TRY(visit(key, std::move(value)));
    if (!has_more) return {};
    next = batch.back().first + '\0';
    if (between) TRY(between());
    TRY(sleep_for(0s));
  }
}

}  // namespace restante::embedded
