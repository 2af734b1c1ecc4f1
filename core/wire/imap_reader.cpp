#include "core/wire/imap_reader.h"

#include <fmt/core.h>

#include "io/text.h"

namespace restante::wire {
namespace {

// Clients put bare UTF-8 in names and passwords, and nothing is gained by refusing it.
bool is_astring_char(char c) { return is_atom_char(c) || c == ']' || !is_ascii(c); }

std::unexpected<Error> expected(std::string_view what) {
  return fail(Errc::invalid, fmt::format("Expected {}", what));
}

}  // namespace

bool is_atom_char(char c) {
  return is_ascii(c) && !is_control(c) && !std::string_view("(){ %*\"\\]").contains(c);
}

Result<void> ImapReader::begin_command(std::size_t budget) {
  budget_ = budget;
  return read_line();
}

Result<void> ImapReader::read_line() {
  Result<std::string> line = connection_.input().line(budget_);
  if (!line) return connected_ = std::unexpected(line.error());
  line_ = *std::move(line);
  position_ = 0;
  budget_ -= std::min(budget_, line_.size() + 1);
  return {};
}

Result<void> ImapReader::end_command() {
  if (!trim(std::string_view(line_).substr(position_)).empty()) return expected("the end of the command");
  return {};
}

// What follows a LITERAL+ is on its way, and must not be taken for commands.
Result<void> ImapReader::skip_rest(std::uint64_t most) {
  TRY(connected_);
  while (!closing_literal().value_or(Literal{}).waits) {
    position_ = line_.rfind('{');
    if (TRY(peek_literal()).size > most) return fail(Errc::too_large);
    TRY(stream_literal([](std::string_view) {}));
  }
  line_.clear();
  position_ = 0;
  return {};
}

Result<std::string> ImapReader::continuation() {
  TRY(read_line());
  return std::exchange(line_, {});
}

bool ImapReader::looks_at(std::string_view text) const {
  return equals_ignoring_case(std::string_view(line_).substr(position_, text.size()), text);
}

bool ImapReader::take(char c) {
  if (peek() != c) return false;
  ++position_;
  return true;
}

bool ImapReader::take_text(std::string_view text) {
  if (!looks_at(text)) return false;
  position_ += text.size();
  return true;
}

bool ImapReader::take_word(std::string_view word) {
  const std::string_view rest = std::string_view(line_).substr(position_);
  if (!looks_at(word)) return false;
  if (rest.size() > word.size() && is_atom_char(rest[word.size()])) return false;
  position_ += word.size();
  return true;
}

Result<void> ImapReader::expect(char c) {
  if (!take(c)) return expected(c == ' ' ? "another argument" : fmt::format("'{}'", c));
  return {};
}

Result<std::string> ImapReader::run_of(std::string_view what, bool (*allowed)(char)) {
  const std::size_t begin = position_;
  while (allowed(peek())) ++position_;
  if (position_ == begin) return expected(what);
  return line_.substr(begin, position_ - begin);
}

Result<std::string> ImapReader::tag() {
  return run_of("a tag", [](char c) { return (is_atom_char(c) || c == ']') && c != '+'; });
}

Result<std::string> ImapReader::atom() { return run_of("an atom", is_atom_char); }

Result<std::string> ImapReader::name() {
  return to_upper(
      TRY(run_of("a name", [](char c) { return is_digit(c) || is_letter(c) || c == '.' || c == '-'; })));
}

Result<std::string> ImapReader::astring() { return string_or("a string", is_astring_char); }

Result<std::string> ImapReader::list_pattern() {
  return string_or("a mailbox pattern", [](char c) { return is_astring_char(c) || c == '%' || c == '*'; });
}

Result<std::string> ImapReader::string_or(std::string_view what, bool (*allowed)(char)) {
  if (peek() == '"') return quoted();
  if (peek() != '{') return run_of(what, allowed);
  return literal();
}

Result<std::optional<std::string>> ImapReader::nstring() {
  if (take_word("NIL")) return std::nullopt;
  return TRY(peek() == '"' ? quoted() : literal());
}

Result<std::string> ImapReader::literal() {
  const Literal literal = TRY(peek_literal());
  if (literal.size > budget_) return fail(Errc::invalid, "The literal is too long");
  budget_ -= literal.size;
  std::string text;
  TRY(stream_literal([&](std::string_view bytes) { text += bytes; }));
  if (!literal.is_binary && text.contains('\0')) return fail(Errc::invalid, "A string must not hold NUL");
  return text;
}

Result<std::string> ImapReader::quoted() {
  TRY(expect('"'));
  std::string text;
  while (!take('"')) {
    if (take('\\') && peek() != '"' && peek() != '\\') return expected("'\"' or '\\' after '\\'");
    if (peek() == '\0' || peek() == '\r') return expected("a closing quote");
    text += line_[position_++];
  }
  return text;
}

Result<std::uint64_t> ImapReader::number() {
  const auto value = parse_number<std::uint64_t>(TRY(run_of("a number", is_digit)));
  if (!value || *value > INT64_MAX) return fail(Errc::invalid, "The number is too large");
  return *value;
}

Result<std::uint32_t> ImapReader::nonzero_number() {
  const std::uint64_t value = TRY(number());
  if (value == 0 || value > UINT32_MAX) return expected("a number from 1 to 4294967295");
  return static_cast<std::uint32_t>(value);
}

Result<SequenceSet> ImapReader::sequence_set() {
  const std::string_view what = "a set of messages";
  auto set = SequenceSet::parse(
      TRY(run_of(what, [](char c) { return is_digit(c) || c == ':' || c == ',' || c == '*'; })));
  if (!set) return expected(what);
  return *std::move(set);
}

Result<void> ImapReader::several(const std::function<Result<void>()>& item) {
  do {
    TRY(item());
  } while (take(' '));
  return {};
}

Result<void> ImapReader::list(const std::function<Result<void>()>& item) {
  TRY(expect('('));
  if (peek() != ')') TRY(several(item));
  return expect(')');
}

Result<void> ImapReader::one_or_list(const std::function<Result<void>()>& item) {
  if (!take('(')) return item();
  TRY(several(item));
  return expect(')');
}

std::optional<ImapReader::Literal> ImapReader::closing_literal() const {
  const std::size_t brace = line_.rfind('{');
  if (brace == std::string::npos || !line_.ends_with('}')) return std::nullopt;
  const bool waits = !line_.ends_with("+}");
  const std::string digits = line_.substr(brace + 1, line_.size() - brace - (waits ? 2 : 3));
  if (digits.empty() || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
  return Literal{parse_number<std::uint64_t>(digits).value_or(UINT64_MAX), waits};
}

Result<ImapReader::Literal> ImapReader::peek_literal() const {
  std::optional<Literal> literal = closing_literal();
  if (!literal || position_ + (peek() == '~' ? 1 : 0) != line_.rfind('{')) return expected("a literal");
  literal->is_binary = peek() == '~';
  return *literal;
}

Result<void> ImapReader::stream_literal(const std::function<void(std::string_view)>& sink) {
  const Literal literal = TRY(peek_literal());
  if (literal.waits) TRY(connection_.send("+ Go ahead\r\n"));
  TRY(connected_ = connection_.receive(literal.size, sink));
  return read_line();
}

}  // namespace restante::wire
