#include "core/sieve/posix_regex.h"

#include <fmt/core.h>

#include "io/text.h"

namespace restante::sieve {
namespace {

char take_byte(std::string_view& text) {
  const char byte = text.front();
  text.remove_prefix(1);
  return byte;
}

std::string literal(char byte) { return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte)); }

std::string escape(char byte) {
  if (byte == '<' || byte == '>') return "\\b";
  if (byte == '`' || byte == '\'') return byte == '`' ? "^" : "$";
  // The GNU library has no "\d", but whoever writes it means a digit.
  if (std::string_view("wWsSbBdD").contains(byte)) return {'\\', byte};
  return byte >= '1' && byte <= '9' ? "\\8" : literal(byte);  // RE2 refuses that, and has no back-references.
}

// What follows a "[", where a backslash is a byte like any other.
std::string take_bracket(std::string_view& text, bool ignores_case) {
  std::string out = take_prefix(text, "^") ? "[^" : "[";
  for (bool is_first = true; !text.empty(); is_first = false) {
    if (!is_first && take_prefix(text, "]")) return out + ']';
    const std::string_view start = text.substr(0, 10);
    if (start.starts_with("[:") && start.contains(":]")) {
      out.append(take_until(text, ']')) += ']';
    } else if ((start.starts_with("[=") || start.starts_with("[.")) && start.size() >= 5 &&
               start[3] == start[1] && start[4] == ']') {
      out += literal(start[2]);
      text.remove_prefix(5);
    } else if (const char byte = take_byte(text); byte == '-') {
      out += byte;
    } else {
      out += literal(ignores_case ? to_upper({&byte, 1}).front() : byte);  // It decides what a range holds.
    }
  }
  return out;
}

}  // namespace

std::string in_re2_syntax(std::string_view pattern, bool ignores_case) {
  std::string out;
  while (!pattern.empty()) {
    const char byte = take_byte(pattern);
    if (byte == '[') {
      out += take_bracket(pattern, ignores_case);
    } else if (byte == '\\' && !pattern.empty()) {
      out += escape(take_byte(pattern));
    } else {
      out += byte;
      if (byte == '{' && pattern.starts_with(',')) out += '0';
    }
  }
  return out;
}

}  // namespace restante::sieve
