#pragma once

#include <string>
#include <string_view>
#include <vector>

// Mailbox names as files and directories. What a file name cannot hold is a backslash and two hex digits, as
// in Dovecot's listescape. So no level that is written here is empty, is "..", or has a slash.
namespace restante::transfer {

// From levels in modified UTF-7 or UTF-8, with `separator` between them.
std::string mailbox_name_of(std::string_view path, char separator);

// In modified UTF-7.
std::string maildir_name_of(std::string_view mailbox, char separator);
// In UTF-8, with slashes.
std::string mbox_name_of(std::string_view mailbox);

// Dovecot's file. `separator` is that of its first version; the second has tabs.
std::vector<std::string> parse_subscriptions(std::string_view file, char separator);
std::string subscriptions_file(const std::vector<std::string>& mailboxes);

// The next line of a file that a person or another system may have saved: without a BOM, CR or LF.
std::string_view take_line(std::string_view& text);

}  // namespace restante::transfer
