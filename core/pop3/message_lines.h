#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace restante::pop3 {

// Turns a message that comes piece by piece into a multi-line response (RFC 1939, section 3).
class MessageLines {
 public:
  explicit MessageLines(std::uint64_t body_lines) : body_lines_(body_lines) {}  // At most.

  std::string convert(std::string_view piece);
  bool wants_more() const { return is_in_header_ || body_lines_ > 0; }
  std::string_view ending() const { return line_bytes_ == 0 ? ".\r\n" : "\r\n.\r\n"; }

 private:
  std::uint64_t body_lines_;
  bool is_in_header_ = true;
  std::uint64_t line_bytes_ = 0;  // So far.
  bool ends_in_cr_ = false;
};

}  // namespace restante::pop3
