#include "core/managesieve/syntax.h"

#include <fmt/core.h>

#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::managesieve {
namespace {

constexpr std::size_t max_line_bytes = 32UZ << 10;  // A token can be long.
constexpr std::size_t max_words = 8;
constexpr std::size_t max_quoted_bytes = 1024;
constexpr std::size_t skipped_factor = 16;  // So many times too long a literal is still read and dropped.

Result<std::string> take_quoted(std::string_view& line) {
  std::string text;
  for (std::size_t i = 1; i < line.size(); ++i) {
    if (line[i] == '"') {
      line.remove_prefix(i + 1);
      return text;
    }
    if (line[i] == '\\' && i + 1 < line.size()) ++i;
    text += line[i];
  }
  return fail(Errc::invalid, "A string lacks its closing quote");
}

Result<void> add_words(std::string_view line, std::vector<Word>& words) {
  while (!(line = trim(line)).empty() && words.size() <= max_words) {
    const bool is_string = line.starts_with('"');
    std::string text = is_string ? TRY(take_quoted(line)) : std::string(take_until(line, ' '));
    words.push_back({std::move(text), is_string});
  }
  return {};
}

// Removes "{N}" or "{N+}" from the end of the line.
std::optional<std::uint64_t> take_literal_size(std::string_view& line) {
  const std::size_t open = line.rfind('{');
  if (!line.ends_with('}') || open == std::string_view::npos) return std::nullopt;
  std::string_view digits = line.substr(open + 1, line.size() - open - 2);
  if (digits.ends_with('+')) digits.remove_suffix(1);
  if (digits.empty() || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
  line = line.substr(0, open);
  return parse_number<std::uint64_t>(digits).value_or(UINT64_MAX);
}

}  // namespace

Result<Request> read_request(StreamReader& input, std::size_t most_bytes) {
  Request request;
  for (;;) {
    const std::string whole = TRY(input.line(max_line_bytes));
    std::string_view line = whole;
    const std::optional<std::uint64_t> size = take_literal_size(line);
    if (request.fault) request.fault = add_words(line, request.words);
    if (size && (request.words.size() > max_words || *size / skipped_factor > most_bytes))
      return fail(Errc::too_large);
    if (!size) return request;

    Word& literal = request.words.emplace_back(Word{"", true});
    if (*size > most_bytes) request.fault = fail(Errc::too_large, "That is too long");
    for (std::uint64_t left = *size; left > 0;) {
      const std::string_view piece = TRY(input.some(left));
      left -= piece.size();
      if (request.fault) literal.text += piece;
    }
    most_bytes -= literal.text.size();
  }
}

std::string as_literal(std::string_view text) { return fmt::format("{{{}}}\r\n{}", text.size(), text); }

std::string as_string(std::string_view text) {
  if (text.size() > max_quoted_bytes || std::ranges::any_of(text, is_control) || !wire::is_utf8(text))
    return as_literal(text);
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' || c == '\\' ? "\\" : "") += c;
  return quoted + '"';
}

}  // namespace restante::managesieve
