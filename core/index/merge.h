#pragma once

#include "core/index/segment_output.h"

namespace restante::index {

// The places of the segments that should become one, in rising order, or none. Once there are none, each
// segment is more than twice as large as all smaller ones together: so there is one for each tier, and the
// tiers grow threefold.
// With `is_eager`, any that one merge can take.
std::vector<std::size_t> pick_merge(std::span<const Segment> segments, const Tuning& tuning,
                                    bool is_eager = false);

// Writes the live documents of `sources` in their order, a block at a time. Returns how many there are.
Result<std::uint64_t> merge(Storage& storage, std::span<const Segment> sources, SegmentOutput& output);

}  // namespace restante::index
