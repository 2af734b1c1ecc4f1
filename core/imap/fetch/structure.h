#pragma once

#include <functional>
#include <string_view>

#include "core/mime/part.h"
#include "io/result.h"

namespace restante::imap {

// ENVELOPE, BODY and BODYSTRUCTURE. They can be many times the size of their message, so they go out in
// pieces.
struct Describer {
  using Sink = std::function<Result<void>(std::string_view)>;

  Result<void> envelope(const mime::Part& message, const Sink& sink) const;
  Result<void> body(const mime::Part& part, const Sink& sink) const;

  bool is_extended = false;  // BODYSTRUCTURE, and not BODY.
  bool utf8 = false;
  bool rev2 = false;
};

}  // namespace restante::imap
