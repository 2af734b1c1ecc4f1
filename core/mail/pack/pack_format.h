#pragma once

#include <span>

#include "core/mail/blob/blob.h"
#include "core/mail/pack/blocks.h"

// What the blocks of an account's pack hold. A shared block has entries: a blob's label, its summary, and its
// bytes unless these have blocks of their own. So a pack needs no table to be read whole. Nothing here
// suspends.
namespace restante::mail {

struct PackEntry {
  static constexpr codec::Format format{"pack entry", 1};
  static auto fields(auto& self) { return std::tie(self.label, self.own, self.bytes, self.summary); }

  BlobLabel label;
  OwnBlocks own;
  std::string bytes;
  std::string summary;
};

// The entries have all their bytes. `level` is zstd's.
std::string build_pack(PackId id, std::span<const PackEntry> entries, std::uint32_t block_bytes, int level);

struct PlacedEntry {
  PackEntry entry;
  PackPlace place;
};

// The entries of all sound blocks. Errc::unsupported for a newer format.
Result<std::vector<PlacedEntry>> parse_pack(PackId id, std::string_view pack);

// For a file without a name: the id in its first sound block.
std::optional<PackId> find_pack_id(std::string_view pack);

struct SoundBlocks {
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::size_t end = 0;  // Of the last.
};
SoundBlocks sound_blocks(PackId id, std::string_view pack, std::size_t from = 0);

// These give Errc::corrupt for anything but what was written there.
Result<PackEntry> entry_in(std::string_view block, const PackPlace& place, const Blob& blob, bool with_bytes);
Result<PackEntry> whole_entry(std::string_view pack, const PackPlace& place,
                              const Blob& blob);  // With its bytes.
Result<std::string> own_bytes(std::string_view pack, const PackPlace& place);
// `stored` is some of the blob's own blocks, from the one with the number `first` on.
Result<std::string> open_own_blocks(const PackPlace& place, std::uint64_t blob_size, std::size_t first,
                                    std::size_t count, std::string_view stored);
ByteRange range_of_own_blocks(const OwnBlocks& own, std::size_t first, std::size_t count);

}  // namespace restante::mail
