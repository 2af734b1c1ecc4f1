#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "io/stream_reader.h"

namespace restante::wire {

// The argument of MAIL or RCPT (RFC 5321, section 4.1.2).
struct SmtpPath {
  std::string address;                            // As written, without brackets or route. May be empty.
  std::string mailbox;                            // The same with its quoting undone.
  std::map<std::string, std::string> parameters;  // By name in upper case.
};

// `keyword` is "FROM:" or "TO:". A path never holds a control character. Errc::invalid, with a reason.
Result<SmtpPath> parse_smtp_path(std::string_view argument, std::string_view keyword);

// Hands `sink` the message that follows DATA, up to the line with a single dot, without the dots that the
// sender added. Lines may have any length. Only CRLF.CRLF ends it, so none can be smuggled inside another.
Result<void> read_smtp_data(StreamReader& input, const std::function<void(std::string_view)>& sink);

}  // namespace restante::wire
