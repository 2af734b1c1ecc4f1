#include "core/wire/imap_text.h"

#include <fmt/core.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>

#include <vector>

#include "core/wire/imap_reader.h"
#include "io/text.h"

namespace restante::wire {
namespace {

// What cannot be converted is replaced.
std::string convert(std::string_view text, const char* from, const char* to) {
  std::string out(5 * text.size() + 2, '\0');
  UErrorCode status = U_ZERO_ERROR;
  const int size = ucnv_convert(to, from, out.data(), static_cast<int>(out.size()), text.data(),
                                static_cast<int>(text.size()), &status);
  out.resize(U_SUCCESS(status) != 0 ? static_cast<std::size_t>(size) : 0);
  return out;
}

}  // namespace

std::string imap_astring(std::string_view text) {
  if (!text.empty() && std::ranges::all_of(text, is_atom_char) && !equals_ignoring_case(text, "NIL")) {
    return std::string(text);
  }
  return imap_string(text);
}

std::string imap_string(std::string_view text, bool utf8) {
  if (std::ranges::any_of(text, is_control) || !(utf8 ? is_utf8(text) : is_ascii(text))) {
    return fmt::format("{{{}}}\r\n{}", text.size(), without_nul(text));
  }
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::string without_nul(std::string_view bytes) {
  std::string safe(bytes);
  std::ranges::replace(safe, '\0', '\x80');
  return safe;
}

bool is_utf8(std::string_view text) { return is_ascii(text) || convert(text, "UTF-8", "UTF-8") == text; }

bool is_nfc(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(status);
  return nfc != nullptr && nfc->isNormalizedUTF8({text.data(), static_cast<int>(text.size())}, status) != 0;
}

std::string to_imap_utf7(std::string_view name) {
  return is_ascii(name) && !name.contains('&') ? std::string(name)
                                               : convert(name, "UTF-8", "IMAP-mailbox-name");
}

std::optional<std::string> from_imap_utf7(std::string_view name) {
  std::string decoded = name.contains('&') ? convert(name, "IMAP-mailbox-name", "UTF-8") : std::string(name);
  return to_imap_utf7(decoded) == name ? std::optional(std::move(decoded)) : std::nullopt;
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
    if (std::ranges::find(matched, true) == matched.end()) return false;
  }
  return matched.back();
}

}  // namespace restante::wire
