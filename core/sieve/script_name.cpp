#include "core/sieve/script_name.h"

#include "core/mime/charset.h"
#include "core/sieve/strings.h"
#include "core/wire/imap_text.h"

namespace restante::sieve {

Result<void> check_script_name(std::string_view name) {
  constexpr std::size_t most_characters = 128;
  bool is_sound = !name.empty() && wire::is_utf8(name) && first_characters(name, most_characters) == name;
  for (std::string_view rest = name; is_sound && !rest.empty();) {
    const char32_t code = mime::Character::take_from(rest).code;
    is_sound =
        code >= 0x20 && code != '/' && (code < 0x7f || code > 0x9f) && code != 0x2028 && code != 0x2029;
  }
  if (is_sound) return {};
  return fail(Errc::invalid,
              "a script's name has from 1 to 128 characters, and no slash or control character");
}

}  // namespace restante::sieve
