#pragma once

#include <string>
#include <string_view>

#include "io/result.h"

namespace restante::mime {

// Turns a message as a file or a pipe holds it into the form that IMAP serves: lines end in CRLF, and
// there is no byte order mark or mbox "From " line before the header.
class SavedMessage {
 public:
  // The first piece must hold the first line, or 1000 bytes of it. Errc::invalid, naming the cause, for
  // what no client could show as a message.
  Result<std::string> convert(std::string_view piece);

 private:
  bool begun_ = false;
  char previous_ = '\0';
};

}  // namespace restante::mime
