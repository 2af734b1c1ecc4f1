#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/codec/record.h"
#include "core/coord/checked_store.h"
#include "io/ports.h"
#include "io/sync.h"

namespace restante::mail {

inline constexpr std::array shared_spaces = {"~accounts", "~admin"};  // Of no account.

ObjectId marker_object(Pool pool);
inline constexpr const char* marker_xattr = "marker";

// What a store says of itself, in a marker in each pool. With either marker, a missing directory is damage
// and not an empty store. A store without both is new, or of 0.1.0, and upgrade_store() gives it its markers.
class StoreFormat : Pinned {
 public:
  struct Marker {
    static constexpr codec::Format format{"store format", 1};
    static auto fields(auto& self) { return std::tie(self.directory_shards, self.is_converted); }

    std::uint32_t directory_shards = 0;
    bool is_converted = false;  // No omap value of 0.1.0 is left, so one without a seal is damaged.
  };

  // `store` is the one below the CheckedStore.
  StoreFormat(const Ports& ports, ObjectStore& store, std::uint32_t new_directory_shards);

  // Costs nothing once it is known. None for a new store, unless the caller `writes`.
  //   Errc::unsupported  A server of 0.1.0 is using the store, or a later release has changed it.
  Result<std::optional<Marker>> load(bool writes);

  void look_again() { next_look_ = {}; }  // The next load() sees a conversion that another process has ended.
  Result<void> mark_converted();

  // Errc::corrupt if a marker is lost or damaged, which write_markers() mends.
  Result<void> check_markers();
  Result<void> write_markers();

 private:
  Result<std::optional<Marker>> read(Pool pool);
  Result<void> write(Pool pool, const Marker& marker);
  Result<std::optional<Marker>> find_or_make(bool writes);

  Ports ports_;
  ObjectStore& unchecked_;
  coord::CheckedStore store_;
  std::uint32_t new_directory_shards_;
  Mutex loading_;
  std::optional<Marker> marker_;
  Instant next_look_;  // For whether another process has finished the conversion.
};

}  // namespace restante::mail
