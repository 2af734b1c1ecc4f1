#include "core/embedded/log_entries.h"
#include "core/mail/pack/pack_format.h"
#include "core/transfer/backup/pack_file.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

// A fuzzer does not guess a checksum, so the input also stands in a frame that has the right one.
std::string with_checksum(std::string_view marker, std::uint32_t seed, std::size_t counted_from,
                          std::string_view body) {
  std::string rest;
  codec::put_fixed(rest, static_cast<std::uint32_t>(body.size() - std::min(body.size(), counted_from)));
  rest += body;
  std::string frame(marker);
  codec::put_fixed(frame, codec::crc32c(rest, seed));
  return frame + rest;
}

constexpr std::string_view salt_of_one("\1\0\0\0\0\0\0\0", 8);

}  // namespace

Result<void> log(std::string_view input) {
  for (const std::string& file :
       {std::string(input), with_checksum(salt_of_one, codec::crc32c(salt_of_one), 0, input)}) {
    for (const auto& anchor :
         {std::optional(embedded::LogAnchor{1, 1, 1}), std::optional<embedded::LogAnchor>()}) {
      const Kv::Changes changes = replay_log(file, anchor).changes;
      if (embedded::replay_log(embedded::encode_entry({.salt = 1}, changes), std::nullopt).changes != changes)
        return fail(Errc::corrupt, "an entry does not come back");
    }
  }
  return {};
}

Result<void> pack(std::string_view input) {
  const std::uint32_t at_start = codec::crc32c(std::string(8, '\0'));
  for (const std::string& bytes : {std::string(input), with_checksum(salt_of_one, at_start, 2, input)}) {
    for (const auto& [entry, place] : mail::parse_pack(1, bytes).value_or(std::vector<mail::PlacedEntry>())) {
      const Result<mail::PackEntry> whole = whole_entry(bytes, place, entry.label.blob);
      if (whole && whole->bytes.size() != entry.label.blob.size)
        return fail(Errc::corrupt, "a blob comes back with another size");
    }
  }
  return {};
}

Result<void> backup_pack(std::string_view input) {
  chunks::Address name;
  name.bytes[7] = 1;
  std::string pack = with_checksum(salt_of_one, codec::crc32c(std::string(8, '\0')), 2, input);
  codec::put_fixed(pack, static_cast<std::uint32_t>(pack.size()));
  for (const std::string_view bytes : {input, std::string_view(pack)}) {
    (void)transfer::read_pack_table(name, bytes.size(), bytes);
    for (const auto& block : transfer::scan_pack_file(name, bytes).value_or(transfer::PackTable()).blocks) {
      if (TRY(transfer::chunks_in_block(name, block.offset, bytes.substr(block.offset, block.length)))
              .size() != block.chunks.size())
        return fail(Errc::corrupt, "a block does not match its table");
    }
  }
  return {};
}

}  // namespace restante::fuzz
