#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/wire/connection.h"
#include "core/wire/sequence_set.h"

namespace restante::wire {

// Hands out an IMAP command token by token, as its handler asks for them. It holds one line at a time, and
// asks for a literal only when the handler gets there. So a message can stream, and a command that is
// refused early never invites one.
//
// Errc::invalid is a syntax error, with a message for the client. Any other ends the connection.
class ImapReader {
 public:
  struct Literal {
    std::uint64_t size = 0;
    bool waits = true;       // For a "+" from the server; not so with LITERAL+.
    bool is_binary = false;  // It began with "~", and may hold NUL.
  };

  explicit ImapReader(Connection& connection) : connection_(connection) {}

  // `budget` bounds the whole command, apart from the literals that are streamed.
  Result<void> begin_command(std::size_t budget);
  Result<void> end_command();
  // Call it after every command, however that ended. Fails if the connection has, and with Errc::too_large
  // rather than sit through a literal of more than `most` bytes.
  Result<void> skip_rest(std::uint64_t most = UINT64_MAX);
  // For a handler that has found the connection broken by itself.
  void give_up(const Error& cause) { connected_ = std::unexpected(cause); }
  // The next line as it is, such as a client sends after a "+".
  Result<std::string> continuation();

  char peek() const { return position_ < line_.size() ? line_[position_] : '\0'; }
  bool looks_at(std::string_view text) const;  // Ignores case.
  bool take(char c);
  bool take_text(std::string_view text);  // Likewise.
  bool take_word(std::string_view word);  // Ignores case.
  Result<void> expect(char c);

  Result<std::string> tag();
  Result<std::string> atom();
  Result<std::string> name();  // Letters, digits, dots and hyphens, in upper case.
  Result<std::string> astring();
  Result<std::optional<std::string>> nstring();  // Also a binary literal.
  Result<std::string> list_pattern();
  Result<std::string> quoted();
  Result<std::uint64_t> number();
  Result<std::uint32_t> nonzero_number();
  Result<SequenceSet> sequence_set();

  // One or more calls of `item`, with spaces between them.
  Result<void> several(const std::function<Result<void>()>& item);
  // The same in parentheses, where there may be none.
  Result<void> list(const std::function<Result<void>()>& item);

  // Either a list that is not empty, or one item without parentheses.
  Result<void> one_or_list(const std::function<Result<void>()>& item);

  // The literal that comes next, which stays unread.
  Result<Literal> peek_literal() const;
  Result<void> stream_literal(const std::function<void(std::string_view)>& sink);

 private:
  Result<void> read_line();
  Result<std::string> run_of(std::string_view what, bool (*allowed)(char));
  Result<std::string> string_or(std::string_view what, bool (*allowed)(char));
  Result<std::string> literal();
  std::optional<Literal> closing_literal() const;

  Connection& connection_;
  std::string line_;
  std::size_t position_ = 0;
  std::size_t budget_ = 0;
  Result<void> connected_;
};

bool is_atom_char(char c);

}  // namespace restante::wire
