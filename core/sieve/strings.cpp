#include "core/sieve/strings.h"

#include <fmt/format.h>

namespace restante::sieve {
namespace {

bool is_number(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

std::string as_utf8(std::uint32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  std::string bytes;
  std::uint32_t room = 0x3f;  // In the first byte.
  for (; code > room; code >>= 6, room >>= 1) bytes.insert(0, 1, static_cast<char>(0x80 | (code & 0x3f)));
  return static_cast<char>(~(2 * room + 1) | code) + bytes;
}

// None if `inner` is no encoded character, and so stays as it is.
Result<std::optional<std::string>> decode_sequence(std::string_view inner) {
  const bool is_hex = take_prefix(inner, "hex:");
  if (!is_hex && !take_prefix(inner, "unicode:")) return std::nullopt;
  const std::string words = collapse_spaces(inner);
  if (words.empty() || to_lower(words).find_first_not_of("0123456789abcdef ") != std::string::npos)
    return std::nullopt;
  std::string bytes;
  for (std::string_view rest = words; !rest.empty();) {
    const std::string_view word = take_until(rest, ' ');
    const std::uint32_t code = parse_number<std::uint32_t>(word, 16).value_or(UINT32_MAX);
    if (is_hex && word.size() > 2) return std::nullopt;
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
      return fail(Errc::invalid, shown(word) + " is no Unicode character");
    bytes += is_hex ? std::string{static_cast<char>(code)} : as_utf8(code);
  }
  return bytes;
}

// Removes all up to the end of the next "${...}" from `text`, and returns its inside. `before` gets the rest.
std::optional<std::string_view> take_braces(std::string_view& text, std::string& before) {
  const std::size_t close = text.find('}', text.find("${"));
  const std::size_t open = close == std::string_view::npos ? close : text.rfind("${", close);
  before += text.substr(0, open);
  if (close == std::string_view::npos) return std::nullopt;
  const std::string_view inner = text.substr(open + 2, close - open - 2);
  text.remove_prefix(close + 1);
  return inner;
}

// Empty if it is no reference.
Result<std::string> name_in(std::string_view inner, bool has_globals) {
  if (is_identifier(inner)) return to_lower(inner);
  if (is_number(inner)) {
    if (parse_number<std::size_t>(inner).value_or(SIZE_MAX) < match_values) return std::string(inner);
    return fail(Errc::too_large, fmt::format("the last match value is ${{{}}}", match_values - 1));
  }
  std::string_view rest = inner;
  if (!is_identifier(take_until(rest, '.')) || inner.ends_with('.')) return "";
  if (has_globals && to_lower(inner).starts_with(global_prefix) && is_identifier(rest))
    return to_lower(inner);
  while (!rest.empty()) {
    if (const std::string_view part = take_until(rest, '.'); !is_identifier(part) && !is_number(part))
      return "";
  }
  return fail(Errc::invalid, "there is no namespace with the variable " + shown(inner));
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word_character);
}

std::string with_crlf(std::string_view text) {
  std::string out;
  for (char previous = 0; const char c : text) {
    if (c != '\r' && c != '\n') out += c;
    if (c == '\r' || (c == '\n' && previous != '\r')) out += "\r\n";
    previous = c;
  }
  return out;
}

std::string_view first_bytes(std::string_view text, std::size_t most) {
  while (most > 0 && most < text.size() && continues_character(text[most])) --most;
  return text.substr(0, most);
}

std::string_view first_characters(std::string_view text, std::size_t most) {
  text = text.substr(0, 4 * std::min(most, text.size()));  // Even if it is no UTF-8.
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    if (!continues_character(text[end]) && most-- == 0) break;
  }
  return text.substr(0, end);
}

std::string shown(std::string_view text) {
  constexpr std::size_t most = 80;
  return fmt::format("{:?}{}", first_bytes(text, most), text.size() > most ? "..." : "");
}

Result<std::string> decode_characters(std::string_view text) {
  std::string out;
  while (const std::optional<std::string_view> inner = take_braces(text, out))
    out += TRY(decode_sequence(*inner)).value_or(fmt::format("${{{}}}", *inner));
  return out;
}

Result<Text> Text::with_references(std::string_view text, bool has_globals) {
  Text parsed;
  while (const std::optional<std::string_view> inner = take_braces(text, parsed.literal)) {
    std::string name = TRY(name_in(*inner, has_globals));
    if (name.empty()) {
      parsed.literal += fmt::format("${{{}}}", *inner);
    } else {
      parsed.references.push_back({parsed.literal.size(), std::move(name)});
    }
  }
  return parsed;
}

}  // namespace restante::sieve
