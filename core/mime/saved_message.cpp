#include "core/mime/saved_message.h"

#include "io/text.h"

namespace restante::mime {
namespace {

Result<std::string_view> skip_preamble(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::string_view first_line = text.substr(0, text.find('\n'));
  // With a byte order mark, the NUL of the first character is the third or the fourth byte.
  if (first_line.substr(0, 4).contains('\0')) {
    return fail(Errc::invalid, "the message begins with NUL bytes, as UTF-16 does; save it as UTF-8");
  }
  if (first_line.find('\r') < first_line.size() - 1) {
    return fail(Errc::invalid, "the message's lines end in CR alone; save it with LF or CRLF");
  }
  // "From : someone" is a header field in the obsolete syntax.
  if (first_line.starts_with("From ") && !trim(first_line.substr(4)).starts_with(':')) {
    text.remove_prefix(std::min(first_line.size() + 1, text.size()));
  }
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return fail(Errc::invalid, "the message is empty");
  }
  return text;
}

}  // namespace

Result<std::string> SavedMessage::convert(std::string_view piece) {
  if (!std::exchange(begun_, true)) piece = TRY(skip_preamble(piece));
  std::string converted;
  converted.reserve(piece.size() + (piece.size() / 16));
  while (!piece.empty()) {
    const std::string_view line = piece.substr(0, piece.find('\n'));
    converted += line;
    if (!line.empty()) previous_ = line.back();
    piece.remove_prefix(line.size());
    if (piece.empty()) break;
    converted += std::exchange(previous_, '\n') == '\r' ? "\n" : "\r\n";
    piece.remove_prefix(1);
  }
  return converted;
}

}  // namespace restante::mime
