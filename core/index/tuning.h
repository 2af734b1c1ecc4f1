#pragma once

#include <cstddef>
#include <cstdint>

namespace restante::index {

// No value here is needed to read an index. Scenarios make them tiny.
struct Tuning {
  std::size_t block_bytes = 64UZ << 10;  // Before compression.
  int level = 1;                         // Of zstd.
  std::size_t pack_bytes = 4UZ << 20;
  std::uint64_t smallest_tier_bytes = 256ULL << 10;
  std::size_t merge_width = 8;                 // A merge holds two pieces of each segment that it reads,
  std::uint64_t merged_documents = 1'000'000;  // and four bytes for each document.
};

}  // namespace restante::index
