#pragma once

#include "core/sieve/syntax.h"

namespace restante::sieve {

struct Token {
  enum class Kind : std::uint8_t { end, error, identifier, tag, number, string, symbol };

  bool is(char symbol) const { return kind == Kind::symbol && text.front() == symbol; }
  std::string description() const;

  Kind kind = Kind::end;
  Position position;
  std::string text;  // For an error, its message.
  std::uint64_t number = 0;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text);

  Token next();  // Only at the end does it make no progress.

 private:
  std::string_view take(std::size_t count);
  std::string_view take_word();
  std::string_view take_line();
  Token read_token();
  Token read_number();
  Token read_quoted();
  Token read_lines();

  std::string_view rest_;
  Position position_;
};

}  // namespace restante::sieve
