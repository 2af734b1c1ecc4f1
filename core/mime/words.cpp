#include "core/mime/words.h"

#include <gmime/gmime.h>

#include <memory>

#include "core/mime/charset.h"
#include "io/text.h"

namespace restante::mime {

std::string decode_words(std::string_view value) {
  if (is_ascii(value) && !value.contains("=?")) return std::string(value);
  [[maybe_unused]] static const bool started = (g_mime_init(), true);
  const std::unique_ptr<char, void (*)(void*)> decoded(
      g_mime_utils_header_decode_text(nullptr, std::string(value).c_str()), g_free);
  return CharsetDecoder("utf-8").decode(decoded.get());
}

std::optional<wire::DateTime> parse_date(std::string_view value) {
  const std::unique_ptr<GDateTime, void (*)(GDateTime*)> date(
      g_mime_utils_header_decode_date(std::string(value).c_str()), g_date_time_unref);
  if (!date) return std::nullopt;
  return wire::DateTime{
      std::chrono::sys_seconds(1s * g_date_time_to_unix(date.get())),
      std::chrono::floor<std::chrono::minutes>(1us * g_date_time_get_utc_offset(date.get()))};
}

}  // namespace restante::mime
