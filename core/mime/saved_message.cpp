#include "core/mime/saved_message.h"

#include "io/text.h"

namespace restante::mime {
namespace {

Result<std::string_view> skip_preamble(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::string_view first_line = text.substr(0, text.find('\n'));
  if (first_line.contains('\0')) {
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
  for (const char c : piece) {
    if (c == '\n' && previous_ != '\r') converted += '\r';
    converted += previous_ = c;
  }
  return converted;
}

}  // namespace restante::mime
