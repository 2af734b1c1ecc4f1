#pragma once

#include <string>

#include "io/result.h"

namespace restante::mail {

inline constexpr const char* inbox_name = "INBOX";
inline constexpr char hierarchy_separator = '/';

// INBOX is the one name that ignores case, also as a parent.
std::string with_canonical_inbox(std::string name);
// Errc::invalid, with the reason, or Errc::too_large.
Result<void> check_mailbox_name(std::string_view name);
bool is_at_or_under(std::string_view name, std::string_view ancestor);
// A name can be longer than a key.
std::string hashed_key(std::string_view prefix, std::string_view name);

}  // namespace restante::mail
