#include "core/sieve/header.h"

#include "core/mime/charset.h"
#include "core/mime/transfer_encoding.h"
#include "core/mime/words.h"
#include "core/sieve/strings.h"

namespace restante::sieve {
namespace {

constexpr std::size_t line_bytes = 76;
constexpr std::size_t longest_word = 900;

// With each line end and the space behind it as one space, and no NUL.
std::string in_one_line(std::string_view text) {
  std::string line;
  for (char previous = 0; const char c : text) {
    const bool is_folded = (previous == '\r' || previous == '\n') && is_space(c);
    if (!is_folded) line += c == '\r' || c == '\n' || c == '\0' ? ' ' : c;
    previous = c;
  }
  return line;
}

bool has_long_word(std::string_view text) {
  while (!text.empty()) {
    if (take_until(text, ' ').size() > longest_word) return true;
  }
  return false;
}

}  // namespace

std::string Header::Field::value() const {
  std::string_view rest = lines;
  take_until(rest, ':');
  std::string unfolded;
  while (!rest.empty()) {
    std::string_view line = take_until(rest, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    unfolded += line;
    if (take_prefix(rest, "\t")) unfolded += ' ';
  }
  return std::string(trim(unfolded));
}

std::string Header::Field::text() const { return std::string(trim(mime::decode_words(value()))); }

Header::Header(std::string bytes) : bytes_(std::move(bytes)) {
  for (std::string_view rest = bytes_; !rest.empty();) {
    const std::string_view from = rest;
    const std::string_view line = take_until(rest, '\n');
    while (rest.starts_with(' ') || rest.starts_with('\t')) take_until(rest, '\n');
    const std::size_t colon = line.find(':');
    fields_.push_back({colon == std::string_view::npos ? "" : trim(line.substr(0, colon)),
                       from.substr(0, from.size() - rest.size())});
  }
}

std::vector<Header::Field> Header::all(std::string_view name) const {
  std::vector<Field> found;
  for (const Field& field : fields_) {
    if (equals_ignoring_case(field.name, name) && !name.empty()) found.push_back(field);
  }
  return found;
}

Header::Field Header::first(std::string_view name) const {
  const std::vector<Field> found = all(name);
  return found.empty() ? Field() : found.front();
}

std::string Header::without(std::string_view name) const {
  std::string rest;
  for (const Field& field : fields_) {
    if (!equals_ignoring_case(field.name, name)) rest += field.lines;
  }
  return rest;
}

bool is_field_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) { return c > ' ' && c < 0x7f && c != ':'; });
}

std::string encode_words(std::string_view text) {
  constexpr std::size_t word_bytes = 39;
  const std::string line = mime::CharsetDecoder("utf-8").decode(in_one_line(text), true);
  const auto is_plain = [](char c) { return is_ascii(c) && (!is_control(c) || c == '\t'); };
  if (std::ranges::all_of(line, is_plain) && !has_long_word(line)) return line;
  std::string words;
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view word = first_bytes(rest, word_bytes);
    words += (words.empty() ? "=?utf-8?B?" : " =?utf-8?B?") + mime::to_base64(word) + "?=";
    rest.remove_prefix(word.size());
  }
  return words;
}

std::string text_field(std::string_view name, std::string_view text) {
  return folded_field(name, encode_words(text));
}

std::string folded_field(std::string_view name, std::string_view value) {
  std::string field = std::string(name) + ':';
  std::size_t line_start = 0;
  value = trim(value);
  for (bool is_first = true; is_first || !value.empty(); is_first = false) {
    const std::string_view word = take_until(value, ' ');
    // A line of spaces alone would end the header for some readers.
    if (!is_first && !trim(word).empty() && field.size() - line_start + word.size() >= line_bytes) {
      field += "\r\n";
      line_start = field.size();
    }
    field.append(" ").append(word);
  }
  return field + "\r\n";
}

}  // namespace restante::sieve
