#pragma once

#include <string>
#include <string_view>

#include "core/mime/header.h"

namespace restante::jobs::submissions {

// Takes the fields Bcc and Resent-Bcc out of a message that comes piece by piece, and changes nothing else.
// Its lines end in CRLF.
class BccFilter {
 public:
  std::string pass(std::string_view piece);  // Holds the header back until it has ended.
  std::string finish();

 private:
  mime::HeaderEnd end_;
  std::string held_;
};

}  // namespace restante::jobs::submissions
