#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/chunks/survey.h"
#include "core/chunks/witnesses.h"

namespace restante::chunks {

// Which chunks to copy into `room`, in the order to do so.
//  - All, if they fit: shard by shard, so that a batch changes few directories.
//  - Else the closest that fit, if there are peers to take the rest.
//  - Else none, since a part would only use up the room that new chunks need.
std::vector<SizedChunk> plan_copies(std::vector<SizedChunk> uncopied, std::uint64_t room,
                                    const Witnesses* peers);

// Cuts `chunks` into runs of at most that many chunks, which end once they reach that many bytes.
std::vector<std::span<const SizedChunk>> cut_into_batches(std::span<const SizedChunk> chunks,
                                                          std::size_t most_chunks,
                                                          std::uint64_t enough_bytes);

}  // namespace restante::chunks
