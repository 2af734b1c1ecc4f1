#include "core/transfer/files/file_kinds.h"

#include <array>
#include <set>

#include "core/transfer/files/checksum.h"
#include "core/transfer/files/from_line.h"
#include "core/transfer/files/names.h"
#include "io/text.h"

namespace restante::transfer {

bool take_suffix(std::string_view& name, std::string_view suffix) {
  const bool has_it =
      name.size() > suffix.size() && equals_ignoring_case(name.substr(name.size() - suffix.size()), suffix);
  if (has_it) name.remove_suffix(suffix.size());
  return has_it;
}

bool has_suffix(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) { return take_suffix(name, suffix); });
}

bool is_bookkeeping(std::string_view name) {
  return name.starts_with('.') || name.starts_with("dovecot") || name.starts_with("courier") ||
         name.starts_with("maildir") || name.starts_with("cyrus.") || name == "table_of_contents" ||
         name == checksums_file || has_suffix(name, {".msf", ".dat", ".lock", ".json", ".html", ".plist"});
}

bool is_numbered(std::string_view name) { return parse_number<std::uint64_t>(name).has_value(); }

bool holds_mail(std::string_view start) {
  // Outlook's .pst and .msg, and the .dbx of Outlook Express.
  constexpr std::array<std::string_view, 3> magics{"!BDN", "\xd0\xcf\x11\xe0", "\xcf\xad\x12\xfe"};
  if (std::ranges::any_of(magics, [&](std::string_view magic) { return start.starts_with(magic); }))
    return true;
  constexpr std::array<std::string_view, 8> usual{"date",     "delivered-to", "from",    "message-id",
                                                  "received", "return-path",  "subject", "to"};
  std::set<std::string> found;
  while (!start.empty()) {
    std::string name = to_lower(field_name_in(take_line(start)));
    if (std::ranges::binary_search(usual, name)) found.insert(std::move(name));
  }
  return found.size() > 1;
}

}  // namespace restante::transfer
