#include "core/wire/imap_text.h"

#include <fmt/core.h>

#include <vector>

#include "core/wire/imap_reader.h"
#include "io/text.h"

namespace restante::wire {

std::string imap_astring(std::string_view text) {
  if (!text.empty() && std::ranges::all_of(text, is_atom_char) && !equals_ignoring_case(text, "NIL")) {
    return std::string(text);
  }
  if (std::ranges::any_of(text, [](char c) { return is_control(c) || !is_ascii(c); })) {
    return fmt::format("{{{}}}\r\n{}", text.size(), text);
  }
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

// No backtracking, which a pattern such as "*a*a*a*b" would make exponential.
bool matches_list_pattern(std::string_view name, std::string_view pattern, char separator) {
  std::vector<bool> matched(name.size() + 1);  // Whether the pattern so far matches that much of the name.
  matched[0] = true;
  for (const char wanted : pattern) {
    if (wanted == '*' || wanted == '%') {
      for (std::size_t i = 0; i < name.size(); ++i) {
        if (matched[i] && (wanted == '*' || name[i] != separator)) matched[i + 1] = true;
      }
      continue;
    }
    for (std::size_t i = name.size(); i > 0; --i) matched[i] = matched[i - 1] && name[i - 1] == wanted;
    matched[0] = false;
  }
  return matched.back();
}

}  // namespace restante::wire
