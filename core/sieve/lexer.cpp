#include "core/sieve/lexer.h"

#include <fmt/core.h>

#include "core/sieve/strings.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::sieve {
namespace {

Token error_token(std::string message) { return {.kind = Token::Kind::error, .text = std::move(message)}; }

Token string_token(std::string_view text) {
  if (!wire::is_utf8(text)) return error_token("this string is not in UTF-8");
  if (text.contains('\0')) return error_token("this string holds a NUL byte");
  return {.kind = Token::Kind::string, .text = with_crlf(text)};
}

}  // namespace

std::string Position::text() const { return fmt::format("line {}, column {}", line, column); }

std::string Token::description() const {
  if (kind == Kind::end) return "the end of the script";
  if (kind == Kind::number) return "a number";
  if (kind == Kind::string) return "a string";
  return shown(kind == Kind::tag ? ':' + text : text);
}

Lexer::Lexer(std::string_view text) : rest_(text) { take_prefix(rest_, "\xef\xbb\xbf"); }

std::string_view Lexer::take(std::size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(taken.size());
  for (const char c : taken) {
    if (c == '\n') {
      position_ = {position_.line + 1, 1};
    } else if (!continues_character(c)) {
      ++position_.column;
    }
  }
  return taken;
}

std::string_view Lexer::take_word() {
  return take(static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_word_character) - rest_.begin()));
}

std::string_view Lexer::take_line() {
  std::string_view line = take(rest_.find('\n'));
  take(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

Token Lexer::next() {
  for (;;) {
    take(rest_.find_first_not_of(" \t\r\n"));
    const std::size_t comment_end = rest_.starts_with("/*") ? rest_.find("*/", 2) : std::string_view::npos;
    if (rest_.starts_with('#')) {
      take_line();
    } else if (comment_end != std::string_view::npos) {
      take(comment_end + 2);
    } else {
      break;
    }
  }
  const Position start = position_;
  Token token = read_token();
  token.position = start;
  return token;
}

Token Lexer::read_token() {
  if (rest_.empty()) return {};
  const char first = rest_.front();
  if (first == '"') return read_quoted();
  if (is_digit(first)) return read_number();
  if (equals_ignoring_case(rest_.substr(0, 5), "text:")) return read_lines();
  if (is_word_character(first)) return {.kind = Token::Kind::identifier, .text = to_lower(take_word())};
  if (std::string_view("[](){},;").contains(first))
    return {.kind = Token::Kind::symbol, .text = std::string(take(1))};
  if (first == ':' && is_identifier(rest_.substr(1, 1))) {
    take(1);
    return {.kind = Token::Kind::tag, .text = to_lower(take_word())};
  }
  if (rest_.starts_with("/*")) {
    take(rest_.size());
    return error_token("this comment has no end");
  }
  std::string character(take(1));
  while (!rest_.empty() && character.size() < 4 && continues_character(rest_.front())) character += take(1);
  if (character == "\u201c" || character == "\u201d" || character == "\u201e" || character == "'")
    return error_token("strings need plain double quotes");
  return error_token(character == "\u00a0" ? "this is a no-break space; use a plain one"
                                           : "unexpected character " + shown(character));
}

Token Lexer::read_number() {
  std::string_view word = take_word();
  const std::size_t unit = std::string_view("KMG").find(to_upper(word.back()));
  const std::size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
  if (shift > 0) word.remove_suffix(1);
  if (!std::ranges::all_of(word, is_digit)) return error_token("a number can only end in K, M or G");
  const std::optional<std::uint64_t> number = parse_number<std::uint64_t>(word);
  if (!number || *number > UINT64_MAX >> shift) return error_token("this number is too large");
  return {.kind = Token::Kind::number, .number = *number << shift};
}

Token Lexer::read_quoted() {
  std::string text;
  for (take(1); !rest_.empty();) {
    text += take(rest_.find_first_of("\"\\"));
    if (take(1) == "\"") return string_token(text);
    text += take(1);
  }
  return error_token("this string has no end");
}

Token Lexer::read_lines() {
  take(5);
  const std::string_view opening = trim(take_line());
  std::string text;
  while (!rest_.empty()) {
    const std::string_view line = take_line();
    if (line == ".") {
      return opening.empty() || opening.starts_with('#') ? string_token(text)
                                                         : error_token("a new line must follow \"text:\"");
    }
    text.append(line.substr(line.starts_with("..") ? 1 : 0)).append("\r\n");
  }
  return error_token("this text does not end with a line that has only a dot");
}

}  // namespace restante::sieve
