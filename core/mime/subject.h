#pragma once

#include <string>
#include <string_view>

namespace restante::mime {

// What sorting and threading compare of a Subject field (RFC 5256).
struct BaseSubject {
  static BaseSubject of(std::string_view value);

  std::string text;       // Casemapped.
  bool is_reply = false;  // Or a forward.
};

}  // namespace restante::mime
