#include "core/mail/pack/blocks.h"

#include <fmt/core.h>

#include "core/codec/compression.h"

namespace restante::mail {
namespace {

constexpr std::size_t block_checked_from = 12;

std::string marker_of(PackId id) {
  std::string marker;
  codec::put_fixed(marker, id);
  return marker;
}

std::uint32_t checksum_of(std::uint64_t offset, std::string_view rest) {
  return codec::crc32c(rest, codec::crc32c(marker_of(offset)));
}

}  // namespace

// Attachments are mostly compressed already. A sample tells, and in base64 the quickest level gains all that
// there is to gain.
std::optional<int> level_for(std::string_view bytes, int level) {
  const std::string_view sample = bytes.substr(bytes.size() / 2, 4096);
  const std::size_t percent = 100 * codec::compress_unchecked(sample, 1).size() / sample.size();
  if (percent >= 95) return std::nullopt;
  return percent >= 70 ? 1 : level;
}

std::uint32_t append_block(std::string& pack, PackId id, BlockKind kind, std::string_view plain,
                           std::optional<int> level) {
  const std::string compressed = level ? codec::compress_unchecked(plain, *level) : "";
  const bool is_compressed = level && compressed.size() < plain.size();
  const std::string_view bytes = is_compressed ? compressed : plain;
  std::string rest;
  codec::put_fixed(rest, static_cast<std::uint32_t>(bytes.size()));
  codec::put_fixed(rest, std::to_underlying(is_compressed ? Coding::zstd : Coding::plain));
  codec::put_fixed(rest, std::to_underlying(kind));
  const std::uint32_t checksum = codec::crc32c(bytes, checksum_of(pack.size(), rest));
  pack += marker_of(id);
  codec::put_fixed(pack, checksum);
  pack.append(rest).append(bytes);
  return static_cast<std::uint32_t>(block_frame_bytes + bytes.size());
}

std::optional<Block> block_at(PackId id, std::uint64_t offset, std::string_view stored) {
  codec::Reader reader(stored);
  const auto marker = reader.fixed<PackId>();
  const auto checksum = reader.fixed<std::uint32_t>();
  const auto length = reader.fixed<std::uint32_t>();
  const Block block{Coding{reader.fixed<std::uint8_t>()}, BlockKind{reader.fixed<std::uint8_t>()},
                    reader.take(length)};
  if (!reader.is_intact() || marker != id) return std::nullopt;
  const std::string_view rest =
      stored.substr(block_checked_from, block_frame_bytes - block_checked_from + length);
  return checksum == checksum_of(offset, rest) ? std::optional(block) : std::nullopt;
}

std::map<std::size_t, Block> find_blocks(PackId id, std::string_view pack, std::size_t from) {
  std::map<std::size_t, Block> blocks;
  const std::string marker = marker_of(id);
  for (std::size_t at = pack.find(marker, from); at != std::string_view::npos;) {
    const std::optional<Block> block = block_at(id, at, pack.substr(at));
    if (block) blocks.emplace(at, *block);
    at = pack.find(marker, at + (block ? block->size() : 1));
  }
  return blocks;
}

std::unexpected<Error> damaged_block(std::uint64_t offset) {
  return fail(Errc::corrupt, fmt::format("the block at {} fails its checksum", offset));
}

Result<std::string> plain_bytes_of(const Block& block, std::uint64_t offset) {
  if (block.coding > Coding::zstd || block.kind > BlockKind::backup_table)
    return fail(Errc::unsupported, "a block of a pack has a newer format");
  if (block.coding == Coding::plain) return std::string(block.bytes);
  std::optional<std::string> plain = codec::decompress(block.bytes, most_plain_bytes);
  if (!plain) return damaged_block(offset);
  return *std::move(plain);
}

Result<std::string> open_block(PackId id, std::uint64_t offset, std::string_view stored) {
  const std::optional<Block> block = block_at(id, offset, stored);
  if (!block) return damaged_block(offset);
  return plain_bytes_of(*block, offset);
}

}  // namespace restante::mail
