#include "core/transfer/backup/pack_file.h"

namespace restante::transfer {
namespace {

constexpr std::size_t block_bytes = 256UZ << 10;
constexpr std::size_t largest_shared_chunk = 64UZ << 10;
constexpr int zstd_level = 3;
constexpr std::size_t trailer_bytes = sizeof(std::uint32_t);

struct OpenBlock {
  void add(const chunks::Chunk& chunk) {
    codec::put_counted(plain, chunk.bytes);
    prefixes.push_back(prefix_of(chunk.address));
  }

  std::string plain;
  std::vector<AddressPrefix> prefixes;
};

}  // namespace

AddressPrefix prefix_of(const chunks::Address& address) {
  return std::byteswap(codec::Reader(address.view()).fixed<AddressPrefix>());
}

chunks::Address name_of_pack(std::span<const chunks::Chunk> chunks) {
  std::string addresses;
  for (const chunks::Chunk& chunk : chunks) addresses += chunk.address.view();
  return chunks::Address::hash(addresses);
}

std::string build_pack_file(const chunks::Address& name, std::span<const chunks::Chunk> chunks) {
  const mail::PackId id = prefix_of(name);
  std::string pack;
  PackTable table;
  const auto close = [&](const OpenBlock& block, std::optional<int> level) {
    const auto offset = static_cast<std::uint32_t>(pack.size());
    table.blocks.push_back(
        {offset, append_block(pack, id, mail::BlockKind::backup_chunks, block.plain, level), block.prefixes});
  };
  OpenBlock shared;
  for (const chunks::Chunk& chunk : chunks) {
    if (chunk.bytes.size() > largest_shared_chunk) {
      OpenBlock own;
      own.add(chunk);
      close(own, mail::level_for(chunk.bytes, zstd_level));
      continue;
    }
    if (shared.plain.size() + chunk.bytes.size() > block_bytes) close(std::exchange(shared, {}), zstd_level);
    shared.add(chunk);
  }
  if (!shared.prefixes.empty()) close(shared, zstd_level);
  const std::uint32_t length =
      append_block(pack, id, mail::BlockKind::backup_table, codec::encode(table), std::nullopt);
  codec::put_fixed(pack, length);
  return pack;
}

Result<PackTable> read_pack_table(const chunks::Address& name, std::uint64_t size, std::string_view end) {
  if (end.size() < trailer_bytes || end.size() > size) return mail::damaged_block(size);
  const std::size_t behind =
      trailer_bytes + codec::Reader(end.substr(end.size() - trailer_bytes)).fixed<std::uint32_t>();
  if (behind > end.size()) return mail::damaged_block(size);
  return codec::decode<PackTable>(
      TRY(mail::open_block(prefix_of(name), size - behind, end.substr(end.size() - behind))));
}

Result<PackTable> scan_pack_file(const chunks::Address& name, std::string_view pack) {
  PackTable table;
  for (const auto& [offset, block] : mail::find_blocks(prefix_of(name), pack)) {
    if (block.kind == mail::BlockKind::backup_table) continue;
    const Result<std::vector<std::string>> found = chunks_in_block(name, offset, pack.substr(offset));
    TRY(tolerate(Errc::corrupt, found));
    if (!found) continue;
    table.blocks.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(block.size())});
    for (const std::string& chunk : *found)
      table.blocks.back().chunks.push_back(prefix_of(chunks::Address::hash(chunk)));
  }
  return table;
}

Result<std::vector<std::string>> chunks_in_block(const chunks::Address& name, std::uint64_t offset,
                                                 std::string_view stored) {
  const std::string plain = TRY(mail::open_block(prefix_of(name), offset, stored));
  std::vector<std::string> found;
  codec::Reader reader(plain);
  while (reader.has_more() && found.size() < most_chunks_in_pack) found.emplace_back(reader.counted());
  if (!reader.is_intact() || reader.has_more()) return mail::damaged_block(offset);
  return found;
}

}  // namespace restante::transfer
