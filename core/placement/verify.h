#pragma once

#include "core/placement/contents.h"

namespace restante::placement {

struct Verification {
  struct Side {
    Place place;
    Digest found;
  };
  bool is_sound() const;

  Digest expected;
  std::optional<Side> copy;
  std::optional<Side> source;            // None after a cleanup.
  std::vector<std::string> differences;  // The objects in which the two differ.
};

// Compares both ends of the unfinished move, or else of the last one, with its digest. Writes nothing. A copy
// that servers have used differs for good reason, hence `source_only`.
//   Errc::not_found  There is nothing to compare.
Result<Verification> verify(const Pools& pools, bool source_only, const Progress& progress);

}  // namespace restante::placement
