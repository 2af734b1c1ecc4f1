#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/wire/dates.h"

namespace restante::mime {

// The text of a header field as valid UTF-8, with its encoded words (RFC 2047) decoded.
std::string decode_words(std::string_view value);
std::optional<wire::DateTime> parse_date(std::string_view value);

}  // namespace restante::mime
