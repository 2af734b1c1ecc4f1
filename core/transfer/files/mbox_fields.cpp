#include "core/transfer/files/mbox_fields.h"

#include <fmt/format.h>

#include "core/transfer/files/folder_files.h"
#include "core/transfer/files/from_line.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

using mail::Flag;

constexpr std::array<std::pair<char, Flag>, 4> status_letters{
    {{'A', Flag::answered}, {'F', Flag::flagged}, {'T', Flag::draft}, {'D', Flag::deleted}}};
constexpr std::array<std::pair<unsigned, Flag>, 3> mozilla_bits{
    {{1, Flag::seen}, {2, Flag::answered}, {4, Flag::flagged}}};
constexpr unsigned mozilla_expunged = 8;
constexpr unsigned mozilla_forwarded = 0x1000;

std::string_view value_of(const MboxFields& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : trim(found->second);
}

// Senders use these names too, as in "X-Status: Delivered".
std::string_view letters_in(const MboxFields& fields, std::string_view name, std::string_view alphabet) {
  const std::string_view value = value_of(fields, name);
  return value.find_first_not_of(alphabet) == std::string_view::npos ? value : "";
}

unsigned mozilla_status(const MboxFields& fields) {
  return parse_number<unsigned>(value_of(fields, "x-mozilla-status"), 16).value_or(0);
}

bool add_keywords(mail::Flags& flags, std::string_view words) {
  bool has_all = true;
  const std::string spaced = collapse_spaces(words);
  for (std::string_view rest = spaced; !rest.empty();)
    has_all = add_keyword(flags, take_until(rest, ' ')) && has_all;
  return has_all;
}

}  // namespace

bool is_server_field(std::string_view name) {
  return name == "status" || name == "x-status" || name == "x-keywords" || name == "x-uid" ||
         name == "x-imapbase" || name == "x-imap";
}

bool is_state_field(std::string_view name) {
  return is_server_field(name) || name == "x-mozilla-status" || name == "x-mozilla-status2" ||
         name == "x-mozilla-keys" || name == "x-gmail-labels" || name == "content-length" || name == "lines";
}

bool needs_field_quote(std::string_view line) {
  std::string_view name = field_name_in(line);
  while (take_prefix(name, field_quote)) {
  }
  return is_server_field(to_lower(name)) || equals_ignoring_case(name, "content-length");
}

bool add_flags_in(const MboxFields& fields, bool only_server_fields, mail::Flags& flags) {
  // In a file of Thunderbird's or Google's, a server's fields are left over from where the message was
  // before.
  if (!only_server_fields && (fields.contains("x-mozilla-status") || fields.contains("x-gmail-labels")))
    return add_mozilla_flags(fields, flags);
  if (letters_in(fields, "status", "RONU ").contains('R')) flags.add(Flag::seen);
  for (const auto& [letter, flag] : status_letters) {
    if (letters_in(fields, "x-status", "AFTD$ ").contains(letter)) flags.add(flag);
  }
  std::string keywords(value_of(fields, "x-keywords"));
  if (only_server_fields) return add_keywords(flags, keywords);
  // Mail programs put commas between them. So do senders, whose words need be no keywords.
  std::ranges::replace(keywords, ',', ' ');
  add_keywords(flags, keywords);
  return add_mozilla_flags(fields, flags);
}

bool add_mozilla_flags(const MboxFields& fields, mail::Flags& flags) {
  const unsigned status = mozilla_status(fields);
  for (const auto& [bit, flag] : mozilla_bits) {
    if ((status & bit) != 0) flags.add(flag);
  }
  if ((status & mozilla_forwarded) != 0) add_keyword(flags, forwarded_keyword);
  return add_keywords(flags, value_of(fields, "x-mozilla-keys"));
}

bool is_marked_expunged(const MboxFields& fields) { return (mozilla_status(fields) & mozilla_expunged) != 0; }

std::string fields_for(const mail::Flags& flags) {
  std::string letters;
  for (const auto& [letter, flag] : status_letters) {
    if (flags.has(flag)) letters += letter;
  }
  return fmt::format("Status: {}O\nX-Status: {}\nX-Keywords: {}\n", flags.has(Flag::seen) ? "R" : "", letters,
                     fmt::join(flags.keywords, " "));
}

}  // namespace restante::transfer
