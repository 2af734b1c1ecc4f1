#pragma once

#include <map>
#include <optional>

#include "core/mail/pack/place.h"

// A pack is a row of blocks, each of which is checked and decompressed alone:
//
//   the pack's id (8)   CRC-32C of the offset and the rest (4)   length (4)   coding (1)   kind (1)   bytes
//
// The coding is plain or zstd, and has room for encryption. Nothing here suspends.
namespace restante::mail {

// The numbers of both are stored.
enum class Coding : std::uint8_t { plain, zstd };
enum class BlockKind : std::uint8_t { shared, own, backup_chunks, backup_table };

inline constexpr std::size_t block_frame_bytes = 18;
inline constexpr std::size_t most_plain_bytes = 8UZ << 20;

struct Block {
  std::size_t size() const { return block_frame_bytes + bytes.size(); }

  Coding coding = Coding::plain;
  BlockKind kind = BlockKind::shared;
  std::string_view bytes;
};

// The level of zstd that is worth its time on the bytes of one large message, and `level` at most.
std::optional<int> level_for(std::string_view bytes, int level);

// Returns its length.
std::uint32_t append_block(std::string& pack, PackId id, BlockKind kind, std::string_view plain,
                           std::optional<int> level);

// The one that `stored` begins with, if it is sound.
std::optional<Block> block_at(PackId id, std::uint64_t offset, std::string_view stored);
// The sound ones, by their offsets. It searches, so that a damaged length hides no later block.
std::map<std::size_t, Block> find_blocks(PackId id, std::string_view pack, std::size_t from = 0);

// Both give Errc::corrupt for anything but what was written there, and Errc::unsupported for a newer format.
Result<std::string> plain_bytes_of(const Block& block, std::uint64_t offset);
Result<std::string> open_block(PackId id, std::uint64_t offset, std::string_view stored);

std::unexpected<Error> damaged_block(std::uint64_t offset);

}  // namespace restante::mail
