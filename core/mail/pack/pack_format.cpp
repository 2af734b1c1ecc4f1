#include "core/mail/pack/pack_format.h"

#include <algorithm>
#include <numeric>

namespace restante::mail {
namespace {

constexpr std::uint32_t small_blobs_in_block = 8;  // At least. Reading a summary decompresses them all.

std::string_view rest_from(std::string_view bytes, std::uint64_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

Result<void> add_entries(PackPlace place, std::string_view plain, std::vector<PlacedEntry>& entries) {
  for (codec::Reader reader(plain); reader.has_more();) {
    const std::string_view bytes = reader.counted();
    Result<PackEntry> entry = codec::decode<PackEntry>(bytes);
    if (!entry) return tolerate(Errc::corrupt, entry);
    place.own = entry->own;
    place.weight =
        static_cast<std::uint32_t>(1 + bytes.size() * place.block_length / plain.size() +
                                   range_of_own_blocks(place.own, 0, place.own.lengths.size()).length);
    entries.push_back({*std::move(entry), place});
    place.entry = static_cast<std::uint32_t>(bytes.end() - plain.begin());
  }
  return {};
}

}  // namespace

std::string build_pack(PackId id, std::span<const PackEntry> entries, std::uint32_t block_bytes, int level) {
  std::string pack;
  std::string shared;
  for (const PackEntry& whole : entries) {
    PackEntry entry{.label = whole.label, .summary = whole.summary};
    if (whole.bytes.size() <= block_bytes / small_blobs_in_block) {
      entry.bytes = whole.bytes;
    } else {
      entry.own = {static_cast<std::uint32_t>(pack.size()), block_bytes};
      for (std::size_t at = 0; at < whole.bytes.size(); at += block_bytes) {
        const std::string_view plain = std::string_view(whole.bytes).substr(at, block_bytes);
        entry.own.lengths.push_back(append_block(pack, id, BlockKind::own, plain, level_for(plain, level)));
      }
    }
    const std::string encoded = codec::encode(entry);
    if (!shared.empty() && shared.size() + encoded.size() > block_bytes)
      append_block(pack, id, BlockKind::shared, std::exchange(shared, {}), level);
    codec::put_counted(shared, encoded);
  }
  if (!shared.empty()) append_block(pack, id, BlockKind::shared, shared, level);
  return pack;
}

Result<std::vector<PlacedEntry>> parse_pack(PackId id, std::string_view pack) {
  std::vector<PlacedEntry> entries;
  for (const auto& [at, block] : find_blocks(id, pack)) {
    if (block.kind == BlockKind::own) continue;
    const Result<std::string> plain = plain_bytes_of(block, at);
    TRY(tolerate(Errc::corrupt, plain));
    const PackPlace place{id, static_cast<std::uint32_t>(at), static_cast<std::uint32_t>(block.size())};
    if (plain && block.kind == BlockKind::shared) TRY(add_entries(place, *plain, entries));
  }
  return entries;
}

std::optional<PackId> find_pack_id(std::string_view pack) {
  for (std::size_t at = 0; at + block_frame_bytes < pack.size(); ++at) {
    codec::Reader frame(pack.substr(at));
    const auto id = frame.fixed<PackId>();
    const auto length = frame.fixed<std::uint64_t>() >> 32;
    const bool is_likely = length > 0 && length <= most_plain_bytes && frame.fixed<std::uint8_t>() <= 1 &&
                           frame.fixed<std::uint8_t>() <= 1;
    if (is_likely && block_at(id, at, pack.substr(at))) return id;
  }
  return std::nullopt;
}

SoundBlocks sound_blocks(PackId id, std::string_view pack, std::size_t from) {
  SoundBlocks sound;
  for (const auto& [at, block] : find_blocks(id, pack, from))
    sound = {sound.count + 1, sound.bytes + block.size(), at + block.size()};
  return sound;
}

Result<PackEntry> entry_in(std::string_view block, const PackPlace& place, const Blob& blob,
                           bool with_bytes) {
  codec::Reader reader(rest_from(block, place.entry));
  PackEntry entry = TRY(codec::decode<PackEntry>(reader.counted()));
  if (entry.label.blob.id != blob.id || (with_bytes && entry.bytes.size() != blob.size))
    return fail(Errc::corrupt, "another blob is in its place");
  if (!with_bytes) entry.bytes = std::string();
  return entry;
}

Result<PackEntry> whole_entry(std::string_view pack, const PackPlace& place, const Blob& blob) {
  const bool is_small = place.own.lengths.empty();
  const std::string block = TRY(open_block(place.pack, place.block, rest_from(pack, place.block)));
  PackEntry entry = TRY(entry_in(block, place, blob, is_small));
  if (!is_small) entry.bytes = TRY(own_bytes(pack, place));
  if (entry.bytes.size() != blob.size) return damaged_block(place.own.offset);
  return entry;
}

Result<std::string> own_bytes(std::string_view pack, const PackPlace& place) {
  std::string bytes;
  std::uint64_t offset = place.own.offset;
  for (const std::uint32_t length : place.own.lengths) {
    if (length < block_frame_bytes) return damaged_block(offset);
    bytes += TRY(open_block(place.pack, offset, rest_from(pack, offset)));
    offset += length;
  }
  return bytes;
}

Result<std::string> open_own_blocks(const PackPlace& place, std::uint64_t blob_size, std::size_t first,
                                    std::size_t count, std::string_view stored) {
  const OwnBlocks& own = place.own;
  std::string bytes;
  std::uint64_t offset = range_of_own_blocks(own, first, 0).offset;
  for (std::size_t i = first; i < first + count; offset += own.lengths[i++]) {
    std::string plain = TRY(open_block(place.pack, offset, stored));
    const std::uint64_t before = std::min<std::uint64_t>(blob_size, i * own.plain_bytes);
    if (i >= own.lengths.size() ||
        plain.size() != std::min<std::uint64_t>(own.plain_bytes, blob_size - before))
      return damaged_block(offset);
    bytes.empty() ? void(bytes = std::move(plain)) : void(bytes += plain);
    stored = rest_from(stored, own.lengths[i]);
  }
  return bytes;
}

ByteRange range_of_own_blocks(const OwnBlocks& own, std::size_t first, std::size_t count) {
  const auto bytes_before = [&own](std::size_t end) {
    const std::span lengths = std::span(own.lengths).first(std::min(end, own.lengths.size()));
    return std::accumulate(lengths.begin(), lengths.end(), std::uint64_t{0});
  };
  return {own.offset + bytes_before(first), bytes_before(first + count) - bytes_before(first)};
}

}  // namespace restante::mail
