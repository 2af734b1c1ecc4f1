#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/wire/imap_reader.h"

namespace restante::transfer::remote {

// Short, and in printable ASCII: what a server says ends up on a terminal.
std::string printable(std::string_view text);

// Hands out one response of a server token by token. The reader of commands would answer a literal with a
// "+", so all that can meet one is done here. After an error the connection is of no more use.
class Response : wire::ImapReader {
 public:
  using Sink = std::function<Result<void>(std::string_view)>;

  explicit Response(wire::Connection& connection) : ImapReader(connection), input_(connection.input()) {}

  Result<void> begin();

  using ImapReader::expect;
  using ImapReader::nonzero_number;
  using ImapReader::number;
  using ImapReader::peek;
  using ImapReader::take;
  using ImapReader::take_text;
  using ImapReader::take_word;

  std::string until(std::string_view stops);  // Or to the end of the line.
  std::string word() { return until(" ()"); }
  Result<std::string> astring();
  // A quoted string or a literal of any size, piece by piece.
  Result<void> stream_string(const Sink& sink);
  // In parentheses. The spaces between items may be missing, or too many.
  Result<void> list(const std::function<Result<void>()>& item);

  Result<void> skip_value();
  // Not for the text of a status, which may end in what looks like a literal.
  Result<void> skip_rest();

 private:
  Result<void> stream_bytes(std::uint64_t count, const Sink& sink);
  bool is_at_literal() const { return peek() == '{' || looks_at("~{"); }

  StreamReader& input_;
};

}  // namespace restante::transfer::remote
