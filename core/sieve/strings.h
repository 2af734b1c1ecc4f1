#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/result.h"
#include "io/text.h"

namespace restante::sieve {

constexpr bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }
bool is_identifier(std::string_view text);

std::string with_crlf(std::string_view text);  // For each LF, CR or CRLF.
// The beginning of UTF-8, in whole characters.
std::string_view first_bytes(std::string_view text, std::size_t most);
std::string_view first_characters(std::string_view text, std::size_t most);
std::string shown(std::string_view text);  // Quoted and cut short, for an error.

// Replaces each ${hex:...} and ${unicode:...} (RFC 5228, section 2.4.2.4).
Result<std::string> decode_characters(std::string_view text);

// A string of a script, which may refer to variables (RFC 5229).
struct Text {
  struct Reference {
    std::size_t offset = 0;  // Where in `literal` its value goes.
    std::string name;        // In lower case: "name", "global.name" or digits.
  };

  static Result<Text> with_references(std::string_view text, bool has_globals);
  bool is_constant() const { return references.empty(); }

  std::string literal;
  std::vector<Reference> references;
};

inline constexpr std::string_view global_prefix = "global.";
inline constexpr std::size_t match_values = 32;

}  // namespace restante::sieve
