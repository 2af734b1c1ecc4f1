#include "core/sieve/header.h"

#include <utility>

#include "core/mime/charset.h"
#include "core/mime/transfer_encoding.h"
#include "core/mime/words.h"
#include "core/sieve/strings.h"

namespace restante::sieve {
namespace {

constexpr std::size_t line_bytes = 76;
constexpr std::size_t longest_word = 900;

// In valid UTF-8, with each line end and the space behind it as one space, and no NUL.
std::string in_one_line(std::string_view text) {
  std::string line;
  for (char previous = 0; const char c : text) {
    const bool is_folded = (previous == '\r' || previous == '\n') && is_space(c);
    if (!is_folded) line += c == '\r' || c == '\n' || c == '\0' ? ' ' : c;
    previous = c;
  }
  return mime::CharsetDecoder("utf-8").decode(line, true);
}

bool is_plain(std::string_view text) {
  if (!is_ascii(text) || std::ranges::any_of(text, [](char c) { return is_control(c) && c != '\t'; }))
    return false;
  while (!text.empty()) {
    if (take_until(text, ' ').size() > longest_word) return false;
  }
  return true;
}

std::string encoded(std::string_view text) {
  constexpr std::size_t word_bytes = 39;
  std::string words;
  while (!text.empty()) {
    const std::string_view word = first_bytes(text, word_bytes);
    words += (words.empty() ? "=?utf-8?B?" : " =?utf-8?B?") + mime::to_base64(word) + "?=";
    text.remove_prefix(word.size());
  }
  return words;
}

// Up to a space that is not within quotes.
std::string_view take_word(std::string_view& text) {
  bool is_quoted = false;
  std::size_t end = 0;
  for (; end < text.size() && (is_quoted || text[end] != ' '); ++end)
    is_quoted = is_quoted != (text[end] == '"');
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return word;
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

Header::Header(HeaderBytes bytes) : bytes_(std::move(bytes)) {
  for (std::string_view rest = *bytes_; !rest.empty();) {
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
  const std::string line = in_one_line(text);
  return is_plain(line) ? line : encoded(line);
}

std::string text_field(std::string_view name, std::string_view text) {
  const std::string line = in_one_line(text);
  std::string value;
  std::string waiting;  // Readers drop the space between encoded words, so neighbours are encoded together.
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view word = take_word(rest);
    if (!is_plain(word) || (!waiting.empty() && trim(word).empty())) {
      waiting.append(waiting.empty() ? "" : " ").append(word);
      continue;
    }
    if (!waiting.empty()) value += encoded(std::exchange(waiting, "")) + ' ';
    value.append(word) += ' ';
  }
  return folded_field(name, value + encoded(waiting));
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
