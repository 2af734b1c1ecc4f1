#include "core/transfer/files/folder_files.h"

#include <array>

#include "core/wire/imap_reader.h"
#include "io/counted.h"

namespace restante::transfer {

std::string lacking_keywords(std::uint64_t messages) {
  return counted(messages, "message has", "messages have") +
         " keywords that are too many or not valid, and are left out";
}

wire::DateTime date_of(WallTime time) {
  using std::chrono::sys_days;
  return wire::DateTime::at(std::clamp<WallTime>(time, sys_days(1y / 1 / 1), sys_days(9999y / 12 / 31)));
}

bool add_keyword(mail::Flags& flags, std::string_view keyword) {
  return !keyword.empty() && std::ranges::all_of(keyword, wire::is_atom_char) && flags.add(keyword);
}

Result<void> check_unpacked(std::string_view start) {
  // gzip, zstd, xz, bzip2, zip, and Dovecot's own LZ4 and encryption.
  constexpr std::array<std::string_view, 7> magics{"\x1f\x8b",   "\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh",
                                                   "PK\x03\x04", "Dovecot-LZ4",      "CRYPTED\x03"};
  if (std::ranges::none_of(magics, [&](std::string_view magic) { return start.starts_with(magic); }))
    return {};
  return fail(Errc::invalid, "it is compressed or encrypted; unpack it, or import over IMAP");
}

}  // namespace restante::transfer
