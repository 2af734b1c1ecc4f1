#pragma once

#include <array>
#include <map>
#include <string>

#include "core/mail/mailbox/flags.h"

// The header fields in which mail programs keep a message's state in an mbox.
namespace restante::transfer {

// The first of each name, in lower case, and unfolded.
using MboxFields = std::map<std::string, std::string, std::less<>>;

// Those of an IMAP server, which its clients have never seen.
bool is_server_field(std::string_view name);
// Those and the others that change while the message stays the same.
bool is_state_field(std::string_view name);

// An export puts this before a message's own fields of those names, which a server would take for its own and
// remove. As with "From ", one that has it already gets it again, so that it can be undone.
inline constexpr std::string_view field_quote = "X-Quoted-";
bool needs_field_quote(std::string_view line);

// These return whether `flags` could take all keywords. Neither looks at Gmail's labels.
bool add_flags_in(const MboxFields& fields, bool only_server_fields, mail::Flags& flags);
bool add_mozilla_flags(const MboxFields& fields, mail::Flags& flags);
// Thunderbird leaves a deleted message in the file until it compacts the folder.
bool is_marked_expunged(const MboxFields& fields);

// Status, X-Status and X-Keywords, each on one line.
std::string fields_for(const mail::Flags& flags);

}  // namespace restante::transfer
