#include "core/mime/parameters.h"

#include <fmt/format.h>

#include <map>

#include "core/mime/charset.h"
#include "core/mime/tokens.h"
#include "core/mime/words.h"
#include "io/text.h"

namespace restante::mime {
namespace {

using Parameters = std::vector<std::pair<std::string, std::string>>;

struct Section {
  bool is_encoded = false;
  std::string value;
};

// Senders leave out the quotes around spaces, slashes and equals signs.
std::string take_value(std::string_view& text) {
  if (text.starts_with('"')) return take_quoted(text);
  const std::string_view value = text.substr(0, text.find(';'));
  text.remove_prefix(value.size());
  return std::string(trim(value.substr(0, value.find(" ("))));
}

std::string percent_encoded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    out += is_letter(c) || is_digit(c) || c == '.' || c == '-'
               ? std::string(1, c)
               : fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
  }
  return out;
}

Parameters join_sections(Parameters given) {
  Parameters joined;
  std::map<std::string, std::map<unsigned, Section>> split;
  for (auto& [name, value] : given) {
    std::string_view rest = name;
    const std::string_view stem = take_until(rest, '*');
    if (const auto number = parse_number<unsigned>(take_until(rest, '*'))) {
      split[to_lower(stem)][*number] = {name.ends_with('*'), std::move(value)};
    } else {
      joined.emplace_back(std::move(name), std::move(value));
    }
  }
  for (const auto& [stem, sections] : split) {
    const bool is_encoded =
        std::ranges::any_of(sections, [](const auto& it) { return it.second.is_encoded; });
    std::string value = is_encoded && !sections.begin()->second.is_encoded ? "''" : "";
    for (const auto& [number, section] : sections) {
      value += is_encoded && !section.is_encoded ? percent_encoded(section.value) : section.value;
    }
    joined.emplace_back(is_encoded ? stem + '*' : stem, std::move(value));
  }
  return joined;
}

}  // namespace

TypedValue TypedValue::parse(std::string_view text) {
  TypedValue value;
  const auto take_word = [&](std::string_view ends) {
    skip_comments(text);
    const std::string_view word = take_atom(text, ends);
    skip_comments(text);
    return word;
  };
  value.type = to_lower(take_word("/;"));
  if (take_prefix(text, "/")) value.subtype = to_lower(take_word(";,"));
  for (take_until(text, ';'); !text.empty(); take_until(text, ';')) {
    const std::string_view name = take_word("=;");
    if (name.empty() || !take_prefix(text, "=")) continue;
    skip_comments(text);
    value.parameters.emplace_back(name, take_value(text));
  }
  value.parameters = join_sections(std::move(value.parameters));
  return value;
}

std::string TypedValue::parameter(std::string_view name) const {
  const auto found =
      std::ranges::find_if(parameters, [&](const auto& it) { return equals_ignoring_case(it.first, name); });
  return found == parameters.end() ? "" : found->second;
}

std::string TypedValue::decoded(std::string_view name) const {
  const std::string encoded = parameter(std::string(name) + '*');
  if (encoded.empty()) return decode_words(parameter(name));
  std::string_view rest = encoded;
  const bool has_label = std::ranges::count(rest, '\'') >= 2;
  CharsetDecoder decoder(has_label ? take_until(rest, '\'') : "");
  if (has_label) take_until(rest, '\'');
  return decoder.decode(unescape_hex(rest, '%'), true);
}

}  // namespace restante::mime
