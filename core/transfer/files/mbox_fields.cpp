#include "core/transfer/files/mbox_fields.h"

#include <fmt/format.h>

#include "core/mime/words.h"
#include "core/transfer/files/folder_files.h"
#include "core/transfer/files/from_line.h"
#include "core/wire/imap_reader.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

using mail::Flag;

constexpr std::array<std::pair<char, Flag>, 4> status_letters{
    {{'A', Flag::answered}, {'F', Flag::flagged}, {'T', Flag::draft}, {'D', Flag::deleted}}};
constexpr std::array<std::pair<unsigned, Flag>, 3> mozilla_bits{
    {{1, Flag::seen}, {2, Flag::answered}, {4, Flag::flagged}}};
constexpr unsigned mozilla_expunged = 8;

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

void add_keywords(mail::Flags& flags, std::string words) {
  std::ranges::replace(words, ',', ' ');
  for (std::string_view rest = words; !rest.empty();) add_keyword(flags, take_until(rest, ' '));
}

void add_gmail_labels(mail::Flags& flags, std::string_view labels) {
  bool is_unread = false;
  while (!labels.empty()) {
    std::string label(trim(take_until(labels, ',')));
    is_unread = is_unread || label == "Unread";
    if (label == "Starred") flags.add(Flag::flagged);
    if (label == "Drafts") flags.add(Flag::draft);
    if (label == "Unread" || label == "Opened" || label == "Starred") continue;
    label = wire::to_imap_utf7(label);
    std::ranges::replace_if(label, std::not_fn(wire::is_atom_char), '_');
    add_keyword(flags, label);
  }
  if (!is_unread) flags.add(Flag::seen);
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

mail::Flags flags_in(const MboxFields& fields, bool only_server_fields) {
  mail::Flags flags;
  // In a file of Thunderbird's or Google's, they are left over from where the message was before.
  if (only_server_fields || !(fields.contains("x-mozilla-status") || fields.contains("x-gmail-labels"))) {
    if (letters_in(fields, "status", "RONU ").contains('R')) flags.add(Flag::seen);
    for (const auto& [letter, flag] : status_letters) {
      if (letters_in(fields, "x-status", "AFTD$ ").contains(letter)) flags.add(flag);
    }
    add_keywords(flags, collapse_spaces(value_of(fields, "x-keywords")));
  }
  if (only_server_fields) return flags;
  for (const auto& [bit, flag] : mozilla_bits) {
    if ((mozilla_status(fields) & bit) != 0) flags.add(flag);
  }
  add_keywords(flags, collapse_spaces(value_of(fields, "x-mozilla-keys")));
  if (fields.contains("x-gmail-labels"))
    add_gmail_labels(flags, mime::decode_words(value_of(fields, "x-gmail-labels")));
  return flags;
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
