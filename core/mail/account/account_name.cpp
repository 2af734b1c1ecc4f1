#include "core/mail/account/account_name.h"

#include <unicode/bytestream.h>
#include <unicode/idna.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <memory>

#include "io/text.h"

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

// Empty for what is no domain name.
std::string respell(std::string_view domain, bool into_ascii) {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::IDNA> idna(icu::IDNA::createUTS46Instance(
      UIDNA_USE_STD3_RULES | UIDNA_NONTRANSITIONAL_TO_ASCII | UIDNA_NONTRANSITIONAL_TO_UNICODE, status));
  if (!idna) return "";
  std::string other;
  icu::StringByteSink<std::string> sink(&other);
  icu::IDNAInfo info;
  const icu::StringPiece given(domain.data(), static_cast<int>(domain.size()));
  into_ascii ? idna->nameToASCII_UTF8(given, sink, info, status)
             : idna->nameToUnicodeUTF8(given, sink, info, status);
  return U_SUCCESS(status) != 0 && info.hasErrors() == 0 ? other : "";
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

Result<std::string> canonical_domain(std::string_view domain) {
  const Result<std::string> name = canonical_account_name("x@" + std::string(domain));
  TRY(tolerate(Errc::invalid, name));
  std::string folded(name ? domain_of(*name) : "");
  if (respell(folded, true).empty() || folded.ends_with('.'))
    return fail(Errc::invalid, "expected a domain such as example.org");
  return folded;
}

std::string_view domain_of(std::string_view name) {
  return name.contains('@') ? name.substr(name.find('@') + 1) : "";
}

std::pair<std::string, std::string> split_detail(std::string_view address) {
  const std::size_t at = std::min(address.rfind('@'), address.size());
  const std::size_t plus = std::min(address.find('+'), at);
  return {std::string(address).erase(plus, at - plus), std::string(address.substr(plus, at - plus))};
}

std::string with_detail(std::string name, std::string_view detail) {
  return name.insert(std::min(name.rfind('@'), name.size()), detail);
}

std::vector<std::string> spellings_of(const std::string& name) {
  const std::string_view domain = domain_of(name);
  if (is_ascii(domain) && !domain.contains("xn--")) return {name};
  const std::string other = respell(domain, !is_ascii(domain));
  // Folding makes "ss" of a sharp s, and that would be another domain.
  if (other.empty() || other == domain || fold(other) != other) return {name};
  return {name, name.substr(0, name.size() - domain.size()) + other};
}

std::string in_ascii(const std::string& name) {
  return is_ascii(domain_of(name)) ? name : spellings_of(name).back();
}

}  // namespace restante::mail
