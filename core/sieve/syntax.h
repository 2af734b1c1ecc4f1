#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The grammar of RFC 5228, section 8. It knows no command by name.
namespace restante::sieve {

struct Position {
  std::string text() const;  // "line 3, column 14"

  std::uint32_t line = 1;
  std::uint32_t column = 1;  // In characters.
};

struct Diagnostic {
  std::string text() const { return position.text() + ": " + message; }

  Position position;
  std::string message;
};

inline constexpr std::size_t max_diagnostics = 20;

struct Argument {
  enum class Kind : std::uint8_t { tag, number, string, list };

  Kind kind = Kind::tag;
  Position position;
  std::string tag;  // In lower case, without its colon.
  std::uint64_t number = 0;
  std::vector<std::string> strings;  // Their lines end in CRLF.
};

// A command or a test.
struct Statement {
  std::string name;  // In lower case.
  Position position;
  std::vector<Argument> arguments;
  std::vector<Statement> tests;
  std::vector<Statement> block;
  bool has_test_list = false;
  bool has_block = false;
};

struct Parsed {
  std::vector<Statement> commands;
  std::vector<Diagnostic> errors;  // One for each command that has any.
  std::size_t items = 0;
};

// Lines may end in LF or CRLF, and a byte order mark is skipped.
Parsed parse(std::string_view text);

}  // namespace restante::sieve
