#pragma once

#include <string>

#include "core/mime/part.h"

namespace restante::imap {

// ENVELOPE, BODY and BODYSTRUCTURE.
struct Describer {
  std::string envelope(const mime::Part& message) const;
  std::string body(const mime::Part& part) const;

  bool is_extended = false;  // BODYSTRUCTURE, and not BODY.
  bool utf8 = false;
  bool rev2 = false;
};

}  // namespace restante::imap
