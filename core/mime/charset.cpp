#include "core/mime/charset.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>

#include "io/result.h"
#include "io/text.h"

namespace restante::mime {
namespace {

UConverter* open_converter(std::string_view charset) {
  std::string name = to_lower(charset);
  // ICU would take some other names for options, or for the path of a file.
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; };
  if (name.empty() || !std::ranges::all_of(name, is_plain)) return nullptr;
  // As in browsers, these stand for the larger sets that senders mean by them.
  if (name == "us-ascii") name = "utf-8";
  if (name == "iso-8859-1") name = "windows-1252";
  if (name == "gb2312") name = "gb18030";
  UErrorCode status = U_ZERO_ERROR;
  return ucnv_open(name.c_str(), &status);
}

}  // namespace

CharsetDecoder::CharsetDecoder(std::string_view charset) {
  UConverter* named = open_converter(charset);
  extends_ascii_ =
      named == nullptr ||
      std::ranges::any_of(std::array{"utf-8", "us-ascii", "iso-8859-", "windows-125"},
                          [&](const char* family) { return to_lower(charset).starts_with(family); });
  converter_ = std::shared_ptr<UConverter>(named != nullptr ? named : open_converter("utf-8"), ucnv_close);
  INVARIANT(converter_ != nullptr);
}

bool CharsetDecoder::knows(std::string_view charset) {
  return icu::LocalUConverterPointer(open_converter(charset)).isValid() != 0;
}

std::string CharsetDecoder::decode(std::string_view bytes, bool is_last) {
  auto* converter = static_cast<UConverter*>(converter_.get());
  UErrorCode status = U_ZERO_ERROR;
  if (bytes.empty() || (extends_ascii_ && is_ascii(bytes) && ucnv_toUCountPending(converter, &status) == 0))
    return std::string(bytes);
  icu::UnicodeString units;
  const char* next = bytes.data();
  do {
    std::array<UChar, 1024> buffer{};
    UChar* end = buffer.data();
    status = U_ZERO_ERROR;
    ucnv_toUnicode(converter, &end, std::to_address(buffer.end()), &next, std::to_address(bytes.end()),
                   nullptr, is_last ? 1 : 0, &status);
    units.append(buffer.data(), static_cast<int>(end - buffer.data()));
  } while (status == U_BUFFER_OVERFLOW_ERROR);
  std::string text;
  return units.toUTF8String(text);
}

std::string casemap(std::string_view utf8) {
  if (is_ascii(utf8)) return to_upper(utf8);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfkd = icu::Normalizer2::getNFKDInstance(status);
  INVARIANT(nfkd != nullptr);
  const auto units = icu::UnicodeString::fromUTF8({utf8.data(), static_cast<int>(utf8.size())});
  icu::UnicodeString mapped;
  icu::UnicodeString parts;
  for (int i = 0; i < units.length(); i = units.moveIndex32(i, 1)) {
    const UChar32 title = u_totitle(units.char32At(i));
    title >= 0x80 && nfkd->getDecomposition(title, parts) != 0 ? mapped.append(parts) : mapped.append(title);
  }
  std::string text;
  return to_upper(mapped.toUTF8String(text));
}

}  // namespace restante::mime
