#pragma once

#include "core/mime/parser.h"

namespace restante::mime {

// Rewrites a message that comes piece by piece, so that it can be served as text: each part whose transfer
// encoding is "binary" gets base64. All else stays as it is.
class BinaryEncoder final : public Parser::Listener {
 public:
  BinaryEncoder() : parser_(*this) {}

  std::string encode(std::string_view bytes);
  std::string finish();

  void begin(const Part& part) override;
  void content(std::string_view bytes) override;
  void end(const Part& part) override;

 private:
  std::string_view advance_to(std::uint64_t offset);
  void write_lines(std::size_t least_bytes);

  std::string input_;
  std::uint64_t input_offset_ = 0;  // Of its start, in the message.
  std::uint64_t done_ = 0;          // Up to here the message has gone into `output_`.
  std::string output_;
  std::string payload_;
  bool is_encoding_ = false;
  Parser parser_;
};

}  // namespace restante::mime
