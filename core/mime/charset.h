#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace restante::mime {

// Bytes that come piece by piece, into valid UTF-8. An unknown charset, or none, is read as UTF-8.
class CharsetDecoder {
 public:
  explicit CharsetDecoder(std::string_view charset);
  static bool knows(std::string_view charset);

  // With `is_last`, a character that is cut short becomes U+FFFD.
  std::string decode(std::string_view bytes, bool is_last = false);

 private:
  std::shared_ptr<void> converter_;
  bool extends_ascii_ = true;
};

// The collation i;unicode-casemap (RFC 5051), under which texts are compared bytewise. It maps each character
// on its own, so pieces can be mapped one by one.
std::string casemap(std::string_view utf8);

}  // namespace restante::mime
