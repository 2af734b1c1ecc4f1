#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "core/mail/flags.h"
#include "core/mail/mailbox_name.h"
#include "core/mail/uid_set.h"
#include "core/wire/imap_reader.h"

// How IMAP spells the things of the mail model.
namespace restante::imap {

inline constexpr std::array<std::pair<std::string_view, mail::Flag>, 5> system_flags = {{
    {"Answered", mail::Flag::answered},
    {"Flagged", mail::Flag::flagged},
    {"Deleted", mail::Flag::deleted},
    {"Seen", mail::Flag::seen},
    {"Draft", mail::Flag::draft},
}};

Result<mail::Flags> read_flags(wire::ImapReader& input);  // With or without parentheses.
std::string flags_text(const mail::Flags& flags);         // Without.

std::string set_text(const mail::UidSet& uids);

// None stands for "$", the result that a search has saved.
using MessageSet = std::optional<wire::SequenceSet>;
Result<MessageSet> read_message_set(wire::ImapReader& input);

// Some of a list, counted from its start or from its end (RFC 9394).
struct PartialRange {
  static Result<PartialRange> read(wire::ImapReader& input);
  std::string text() const;
  std::pair<std::size_t, std::size_t> within(std::size_t size) const;  // Where it begins and ends.

  std::uint32_t first = 1;
  std::uint32_t last = 1;
  bool from_end = false;
};

// " (" MODIFIER... ")", if that comes next. `read` gets each name, and reads what belongs to it.
Result<void> read_modifiers(wire::ImapReader& input,
                            const std::function<Result<void>(const std::string&)>& read);
Result<mail::ModSeq> read_modseq(wire::ImapReader& input);  // With the space before it.

}  // namespace restante::imap
