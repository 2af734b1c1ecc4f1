#pragma once

#include <cstdint>
#include <vector>

#include "core/codec/record.h"

namespace restante::mail {

using PackId = std::uint64_t;  // Random, and never 0.

// The blocks that hold nothing but one large blob, one behind the other.
struct OwnBlocks {
  static auto fields(auto& self) { return std::tie(self.offset, self.plain_bytes, self.lengths); }

  std::uint32_t offset = 0;
  std::uint32_t plain_bytes = 0;  // Of the blob, in each but the last.
  std::vector<std::uint32_t> lengths;
};

// Where in a pack a blob is.
struct PackPlace {
  static constexpr codec::Format format{"place of a blob", 1};
  static auto fields(auto& self) {
    return std::tie(self.pack, self.block, self.block_length, self.entry, self.weight, self.own);
  }

  PackId pack = 0;
  std::uint32_t block = 0;  // The offset of the shared block with its entry.
  std::uint32_t block_length = 0;
  std::uint32_t entry = 0;   // Its offset in that block, once decompressed.
  std::uint32_t weight = 0;  // Its share of the pack's bytes.
  OwnBlocks own;
};

}  // namespace restante::mail
