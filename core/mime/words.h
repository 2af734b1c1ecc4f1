#pragma once

#include <string>
#include <string_view>

namespace restante::mime {

// The text of a header field as valid UTF-8, with its encoded words (RFC 2047) decoded.
std::string decode_words(std::string_view value);

}  // namespace restante::mime
