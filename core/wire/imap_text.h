#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace restante::wire {

// As an atom, a quoted string or a literal, whichever is the simplest that keeps it text.
std::string imap_astring(std::string_view text);

// The same, but never an atom. With `utf8`, text that is valid as such can be quoted too.
std::string imap_string(std::string_view text, bool utf8 = false);
// A literal cannot hold NUL. Dovecot sends the same byte in its place, which keeps the sizes true.
std::string without_nul(std::string_view bytes);

bool is_utf8(std::string_view text);
bool is_nfc(std::string_view text);
// Between UTF-8 and the modified UTF-7 of mailbox names. Nothing unless `name` is exactly what to_imap_utf7()
// makes.
std::string to_imap_utf7(std::string_view name);
std::optional<std::string> from_imap_utf7(std::string_view name);

// For LIST: "*" matches anything, "%" anything but the separator.
bool matches_list_pattern(std::string_view name, std::string_view pattern, char separator);

}  // namespace restante::wire
