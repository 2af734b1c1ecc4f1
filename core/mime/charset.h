#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace restante::mime {

// Bytes that come piece by piece, into valid UTF-8. All text of mail passes through here. The label decides,
// and nothing is guessed from the bytes: with an unknown label, or none, they are read as UTF-8.
class CharsetDecoder {
 public:
  explicit CharsetDecoder(std::string_view label);
  static bool knows(std::string_view label);

  // With `is_last`, a character that is cut short becomes U+FFFD, and what follows is a new text.
  std::string decode(std::string_view bytes, bool is_last = false);
  bool is_within_character() const;

 private:
  std::shared_ptr<void> converter_;
  bool extends_ascii_ = true;
  bool is_latin10_ = false;
};

// The first character of valid UTF-8.
struct Character {
  static Character take_from(std::string_view& utf8);
  bool is_blank() const;      // White space of any script, and controls.
  bool is_invisible() const;  // It has no width. Some of these still shape their neighbours.

  char32_t code = 0;
  std::string_view bytes;
};

// The collation i;unicode-casemap (RFC 5051), under which texts are compared bytewise. It maps each character
// on its own, so pieces can be mapped one by one.
std::string casemap(std::string_view utf8);

}  // namespace restante::mime
