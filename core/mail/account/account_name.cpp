#include "core/mail/account/account_name.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>

namespace restante::mail {
namespace {

constexpr std::size_t max_name_bytes = 254;

Result<std::string> fold(std::string_view name) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFKCCasefoldInstance(status);
  std::string folded;
  icu::StringByteSink<std::string> sink(&folded);
  if (U_SUCCESS(status) != 0) {
    normalizer->normalizeUTF8(0, {name.data(), static_cast<int>(name.size())}, sink, nullptr, status);
  }
  if (U_FAILURE(status) != 0) return fail(Errc::unavailable, u_errorName(status));
  return folded;
}

bool is_printable_utf8(const std::string& text) {
  const icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
  for (int i = 0; i < units.length(); i = units.moveIndex32(i, 1)) {
    const UChar32 c = units.char32At(i);
    if (c == 0xfffd || u_iscntrl(c) != 0 || u_isUWhiteSpace(c) != 0) return false;
  }
  return true;
}

}  // namespace

Result<std::string> canonical_account_name(std::string_view name) {
  const auto refuse = [](std::string_view why) {
    return fail(Errc::invalid, "an account name " + std::string(why));
  };
  if (name.size() > max_name_bytes) return refuse("has at most 254 bytes");
  std::string folded = TRY(fold(name));
  if (folded.size() > max_name_bytes) return refuse("has at most 254 bytes");
  if (!is_printable_utf8(folded)) return refuse("is UTF-8 with no spaces or control characters");
  if (folded.empty() || folded.starts_with('@') || folded.ends_with('@') ||
      std::ranges::count(folded, '@') > 1) {
    return refuse("is either 'local' or 'local@domain'");
  }
  if (folded.contains('+')) return refuse("has no '+', which begins the detail that deliveries ignore");
  return folded;
}

}  // namespace restante::mail
