#include "core/transfer/files/names.h"

#include <fmt/core.h>

#include "core/mail/mailbox/mailbox_name.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

std::string escaped(char c) { return fmt::format("\\{:02x}", c); }

std::string escape(std::string_view level, std::string_view unsafe) {
  std::string text;
  for (const char c : level) {
    text += unsafe.contains(c) || c == '\\' || (c == '~' && text.empty()) ? escaped(c) : std::string(1, c);
  }
  return text;
}

std::string map_levels(std::string_view name, char from, char to, const auto& convert) {
  std::string converted = convert(take_until(name, from));
  while (!name.empty()) converted += to + convert(take_until(name, from));
  return converted;
}

}  // namespace

std::string mailbox_name_of(std::string_view path, char separator) {
  return map_levels(path, separator, mail::hierarchy_separator, [](std::string_view level) {
    std::string name = unescape_hex(wire::from_imap_utf7(level).value_or(std::string(level)), '\\');
    std::ranges::replace(name, mail::hierarchy_separator, '_');
    return name;
  });
}

std::string maildir_name_of(std::string_view mailbox, char separator) {
  return map_levels(mailbox, mail::hierarchy_separator, separator,
                    [](std::string_view level) { return wire::to_imap_utf7(escape(level, ".")); });
}

std::string mbox_name_of(std::string_view mailbox) {
  return map_levels(mailbox, mail::hierarchy_separator, '/', [](std::string_view level) {
    // A directory of that name would make its parent a Maildir.
    if (level == "cur" || level == "new") return escaped(level.front()) + std::string(level.substr(1));
    const bool looks_encoded = level.contains('&') && wire::from_imap_utf7(level);
    return escape(level, looks_encoded ? ".&" : ".");
  });
}

std::vector<std::string> parse_subscriptions(std::string_view file, char separator) {
  std::vector<std::string> names;
  std::string lines(file);
  std::ranges::replace(lines, '\r', '\n');
  for (std::string_view rest = lines; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (trim(line) == "V\t2" && names.empty()) {
      separator = '\t';
    } else if (!trim(line).empty()) {
      names.push_back(mailbox_name_of(line, separator));
    }
  }
  return names;
}

std::string subscriptions_file(const std::vector<std::string>& mailboxes) {
  std::string file = "V\t2\n\n";
  for (const std::string& mailbox : mailboxes) file += maildir_name_of(mailbox, '\t') + '\n';
  return file;
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = take_until(text, '\n');
  take_prefix(line, "\xef\xbb\xbf");
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace restante::transfer
