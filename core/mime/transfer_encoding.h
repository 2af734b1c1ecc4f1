#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace restante::mime {

enum class Encoding : std::uint8_t { none, base64, quoted_printable, unknown };

// For bytes that come piece by piece. What breaks the encoding's rules is skipped or passed on.
class TransferDecoder {
 public:
  explicit TransferDecoder(Encoding encoding) : encoding_(encoding) {}

  std::string decode(std::string_view bytes);
  std::string finish();

 private:
  std::string decode_base64(std::string_view bytes);
  std::string decode_lines();

  Encoding encoding_;
  std::string pending_;  // The start of a line, or of a group of four.
};

std::string to_base64(std::string_view bytes);                  // In one line.
std::optional<std::string> from_base64(std::string_view text);  // Only what to_base64() makes.

}  // namespace restante::mime
