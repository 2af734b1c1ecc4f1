#include "core/placement/place.h"

#include <fmt/core.h>

#include "io/text.h"

namespace restante::placement {

std::string Place::stored_space(const std::string& space) const {
  return generation == 0 ? space : fmt::format("{}@{}", space, generation);
}

std::string Place::text() const {
  return fmt::format("{}, generation {}",
                     system_pool ? "the system pool '" + system_pool->name + "'" : "the index pool",
                     generation);
}

Result<ObjectStore*> Pools::store_of(const Place& place) const {
  if (!place.system_pool) return main.get();
  if (place.system_pool == system_pool) return system.get();
  return fail(Errc::invalid,
              fmt::format("this store uses the system pool '{}' (id {}): name it with --system-pool or "
                          "ceph.system_pool; if it is lost, run `system recover`",
                          place.system_pool->name, place.system_pool->id));
}

bool is_system_space(Pool pool, std::string_view space) {
  return pool == Pool::index && space.starts_with('~') && space != "~sweep" && space != own_space;
}

std::optional<StoredSpace> StoredSpace::parse(std::string_view stored) {
  if (!is_system_space(Pool::index, stored)) return std::nullopt;
  const std::size_t at = stored.find('@');
  if (at == std::string_view::npos) return StoredSpace{std::string(stored), 0};
  const auto generation = parse_number<std::uint64_t>(stored.substr(at + 1));
  if (!generation) return std::nullopt;
  return StoredSpace{std::string(stored.substr(0, at)), *generation};
}

}  // namespace restante::placement
