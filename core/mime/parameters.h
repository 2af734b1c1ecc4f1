#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace restante::mime {

// The value of a Content-Type or Content-Disposition field.
struct TypedValue {
  // Makes the best of any text. Parameters that RFC 2231 has split are joined, and stay encoded.
  static TypedValue parse(std::string_view text);

  std::string parameter(std::string_view name) const;  // Empty if there is none.
  std::string decoded(std::string_view name) const;    // The same as UTF-8, however it was encoded.

  std::string type;  // These two in lower case.
  std::string subtype;
  std::vector<std::pair<std::string, std::string>> parameters;
};

}  // namespace restante::mime
