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

// With the space before it.
Result<std::string> read_mailbox_name(wire::ImapReader& input);

}  // namespace restante::imap
