#include <fmt/core.h>

#include "core/sieve/lexer.h"
#include "core/sieve/options.h"
#include "io/result.h"

namespace restante::sieve {
namespace {

// Every failure is about the current token.
class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text), token_(lexer_.next()) {}

  Parsed run() && {
    parsed_.commands = read_commands(0);
    return std::move(parsed_);
  }

 private:
  using Kind = Token::Kind;

  Token advance() { return std::exchange(token_, lexer_.next()); }

  bool take(char symbol) {
    const bool is_there = token_.is(symbol);
    if (is_there) advance();
    return is_there;
  }

  std::unexpected<Error> expected(std::string_view what) const {
    return fail(Errc::invalid, token_.kind == Kind::error
                                   ? token_.text
                                   : fmt::format("expected {}, but found {}", what, token_.description()));
  }

  Result<void> count_item() {
    if (++parsed_.items <= max_script_items) return {};
    return fail(Errc::too_large,
                fmt::format("a script has at most {} commands, tests and arguments", max_script_items));
  }

  bool goes_on() const {
    return token_.kind != Kind::end && parsed_.errors.size() < max_diagnostics &&
           parsed_.items <= max_script_items;
  }

  std::vector<Statement> read_commands(std::size_t depth) {
    std::vector<Statement> commands;
    while (goes_on() && (depth == 0 || !token_.is('}'))) {
      Result<Statement> command = read_command(depth);
      if (command) {
        commands.push_back(*std::move(command));
        continue;
      }
      if (parsed_.errors.empty() || goes_on())
        parsed_.errors.push_back({token_.position, command.error().message});
      skip_command(depth);
    }
    return commands;
  }

  void skip_command(std::size_t depth) {
    for (std::size_t open = 0; goes_on() && (open > 0 || depth == 0 || !token_.is('}'));) {
      const Token token = advance();
      if (token.is('{')) ++open;
      if (token.is('}') && open > 0) --open;
      if (open == 0 && (token.is(';') || token.is('}'))) return;
    }
  }

  Result<Statement> read_command(std::size_t depth) {
    Statement command = TRY(read_statement("a command", 0));
    if (take(';')) return command;
    if (!token_.is('{')) return expected("\";\" or \"{\"");
    if (depth == max_nesting)
      return fail(Errc::too_large, fmt::format("blocks can be nested {} deep at most", max_nesting));
    advance();
    command.has_block = true;
    command.block = read_commands(depth + 1);
    if (!take('}')) return expected("\"}\" for the block at " + command.position.text());
    return command;
  }

  Result<Statement> read_statement(std::string_view what, std::size_t depth) {
    if (token_.kind != Kind::identifier) return expected(what);
    if (depth > max_nesting)
      return fail(Errc::too_large, fmt::format("tests can be nested {} deep at most", max_nesting));
    TRY(count_item());
    Statement statement{.position = token_.position};
    statement.name = advance().text;
    while (token_.kind == Kind::tag || token_.kind == Kind::number || token_.kind == Kind::string ||
           token_.is('['))
      statement.arguments.push_back(TRY(read_argument()));

    statement.has_test_list = take('(');
    if (!statement.has_test_list && token_.kind != Kind::identifier) return statement;
    do {
      statement.tests.push_back(TRY(read_statement("a test", depth + 1)));
    } while (statement.has_test_list && take(','));
    if (statement.has_test_list && !take(')')) return expected("\",\" or \")\"");
    return statement;
  }

  Result<Argument> read_argument() {
    TRY(count_item());
    Argument argument{.position = token_.position};
    Token token = advance();
    if (token.kind == Kind::tag) {
      argument.tag = std::move(token.text);
    } else if (token.kind == Kind::number) {
      argument.kind = Argument::Kind::number;
      argument.number = token.number;
    } else if (token.kind == Kind::string) {
      argument.kind = Argument::Kind::string;
      argument.strings.push_back(std::move(token.text));
    } else {
      argument.kind = Argument::Kind::list;
      argument.strings = TRY(read_list());
    }
    return argument;
  }

  Result<std::vector<std::string>> read_list() {
    std::vector<std::string> strings;
    do {
      if (token_.kind != Kind::string) return expected("a string");
      TRY(count_item());
      strings.push_back(advance().text);
    } while (take(','));
    if (!take(']')) return expected("\",\" or \"]\"");
    return strings;
  }

  Lexer lexer_;
  Token token_;
  Parsed parsed_;
};

}  // namespace

Parsed parse(std::string_view text) {
  const auto refused = [](std::string why) { return Parsed{.errors = {{{}, std::move(why)}}}; };
  if (text.size() > max_script_bytes)
    return refused(fmt::format("a script has at most {} bytes", max_script_bytes));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return refused("the script is in UTF-16; save it as UTF-8");
  // Its first comment would swallow the rest.
  if (text.contains('\r') && !text.contains('\n'))
    return refused("the script's lines end in CR alone; save it with LF or CRLF");
  return Parser(text).run();
}

}  // namespace restante::sieve
