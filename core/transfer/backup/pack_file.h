#pragma once

#include "core/chunks/chunk.h"
#include "core/mail/pack/blocks.h"

// A pack of a repository: blocks of chunks, then a block with their table, then that block's length (4).
//
// Its name is the hash of its chunks' addresses, and begins with its id. The table only saves reading it all.
// Nothing here suspends.
namespace restante::transfer {

// The start of an address. Anyone can make two chunks that share it, so it only says where to look.
using AddressPrefix = std::uint64_t;
AddressPrefix prefix_of(const chunks::Address& address);  // In the order of the addresses.

inline constexpr std::size_t most_chunks_in_pack = 2048;
inline constexpr std::size_t pack_end_bytes = 48UZ << 10;  // Have the table of that many.

struct PackTable {
  struct Block {
    static auto fields(auto& self) { return std::tie(self.offset, self.length, self.chunks); }

    std::uint32_t offset = 0;
    std::uint32_t length = 0;
    std::vector<AddressPrefix> chunks;
  };

  static constexpr codec::Format format{"table of a backup pack", 1};
  static auto fields(auto& self) { return std::tie(self.blocks); }

  std::vector<Block> blocks;
};

chunks::Address name_of_pack(std::span<const chunks::Chunk> chunks);
std::string build_pack_file(const chunks::Address& name, std::span<const chunks::Chunk> chunks);

// `end` is the last bytes of a pack of that `size`. Errc::corrupt if they have no sound table.
Result<PackTable> read_pack_table(const chunks::Address& name, std::uint64_t size, std::string_view end);
// Makes the table anew, of the blocks that are sound.
Result<PackTable> scan_pack_file(const chunks::Address& name, std::string_view pack);

Result<std::vector<std::string>> chunks_in_block(const chunks::Address& name, std::uint64_t offset,
                                                 std::string_view stored);

}  // namespace restante::transfer
