#include "core/pop3/message_lines.h"

#include "io/text.h"

namespace restante::pop3 {

// A bare LF ends a line for most clients, so it does here too. Else a message could end its response early.
std::string MessageLines::convert(std::string_view piece) {
  std::string out;
  out.reserve(piece.size() + piece.size() / 32);
  while (!piece.empty() && wants_more()) {
    const std::size_t size = piece.size();
    const std::string_view text = take_until(piece, '\n');
    if (line_bytes_ == 0 && text.starts_with('.')) out += '.';
    out += text;
    line_bytes_ += text.size();
    if (!text.empty()) ends_in_cr_ = text.ends_with('\r');
    if (text.size() == size) break;

    out += ends_in_cr_ ? "\n" : "\r\n";
    if (!is_in_header_) --body_lines_;
    if (line_bytes_ == (ends_in_cr_ ? 1 : 0)) is_in_header_ = false;
    line_bytes_ = 0;
    ends_in_cr_ = false;
  }
  return out;
}

}  // namespace restante::pop3
