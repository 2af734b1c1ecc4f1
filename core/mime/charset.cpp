#include "core/mime/charset.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <bit>
#include <map>
#include <span>

#include "io/result.h"
#include "io/text.h"

namespace restante::mime {
namespace {

// Senders mean the larger set by each of these, under any of its names. Browsers read them so too, but for
// ASCII: in mail, the bytes that it lacks are mostly UTF-8.
constexpr std::array<std::pair<const char*, const char*>, 10> supersets = {{{"us-ascii", "utf-8"},
                                                                            {"iso-8859-1", "windows-1252"},
                                                                            {"iso-8859-9", "windows-1254"},
                                                                            {"iso-8859-11", "windows-874"},
                                                                            {"gb2312", "gb18030"},
                                                                            {"gb_2312-80", "gb18030"},
                                                                            {"gbk", "gb18030"},
                                                                            {"euc-kr", "windows-949"},
                                                                            {"cp949", "windows-949"},
                                                                            {"big5", "big5-hkscs"}}};

// ISO 8859-16 from 0xA0 on. ICU has its names, but is built without its table.
constexpr std::u16string_view latin10_upper_half =
    u"\u00a0ĄąŁ€„Š§š©Ș«Ź\u00adźŻ°±ČłŽ”¶·žčș»ŒœŸż"
    u"ÀÁÂĂÄĆÆÇÈÉÊËÌÍÎÏĐŃÒÓÔŐÖŚŰÙÚÛÜĘȚßàáâăäćæçèéêëìíîïđńòóôőöśűùúûüęțÿ";

// ICU's own name for a label, or none. It would take some other texts for options, or for the path of a file.
std::string_view icu_name_of(std::string_view label) {
  label = trim(label);
  if (label.size() > 2 && label.starts_with('\'') && label.ends_with('\''))
    label = label.substr(1, label.size() - 2);
  UErrorCode status = U_ZERO_ERROR;
  const char* name = ucnv_getAlias(std::string(label).c_str(), 0, &status);
  if (name == nullptr) return take_prefix(label, "x-") && !take_prefix(label, "x-") ? icu_name_of(label) : "";
  return name;
}

const char* converter_for(std::string_view label) {
  static const std::map<std::string_view, const char*> larger = [] {
    std::map<std::string_view, const char*> by_name;
    for (const auto& [smaller, meant] : supersets) by_name[icu_name_of(smaller)] = meant;
    return by_name;
  }();
  const std::string_view name = icu_name_of(label);
  const auto found = larger.find(name);
  return found == larger.end() ? name.data() : found->second;  // NOLINT(*-stringview-data-usage): a C string.
}

bool is_latin10(std::string_view converter) { return converter.starts_with("iso-8859_16"); }

UConverter* open_converter(const char* name) {
  UErrorCode status = U_ZERO_ERROR;
  return *name == '\0' ? nullptr : ucnv_open(is_latin10(name) ? "iso-8859-1" : name, &status);
}

}  // namespace

CharsetDecoder::CharsetDecoder(std::string_view label) {
  const char* name = converter_for(label);
  UConverter* named = open_converter(name);
  is_latin10_ = is_latin10(name);
  extends_ascii_ =
      named == nullptr ||
      std::ranges::any_of(std::array{"utf-8", "us-ascii", "iso-8859-", "windows-125"},
                          [&](const char* family) { return to_lower(label).starts_with(family); });
  converter_ = std::shared_ptr<UConverter>(named != nullptr ? named : open_converter("utf-8"), ucnv_close);
  INVARIANT(converter_ != nullptr);
}

bool CharsetDecoder::knows(std::string_view label) {
  return icu::LocalUConverterPointer(open_converter(converter_for(label))).isValid() != 0;
}

bool CharsetDecoder::is_within_character() const {
  UErrorCode status = U_ZERO_ERROR;
  return ucnv_toUCountPending(static_cast<UConverter*>(converter_.get()), &status) > 0;
}

std::string CharsetDecoder::decode(std::string_view bytes, bool is_last) {
  if (extends_ascii_ && is_ascii(bytes) && !is_within_character()) return std::string(bytes);
  icu::UnicodeString units;
  const char* next = bytes.data();
  for (UErrorCode status = U_BUFFER_OVERFLOW_ERROR; status == U_BUFFER_OVERFLOW_ERROR;) {
    std::array<UChar, 1024> buffer{};
    UChar* end = buffer.data();
    status = U_ZERO_ERROR;
    ucnv_toUnicode(static_cast<UConverter*>(converter_.get()), &end, std::to_address(buffer.end()), &next,
                   std::to_address(bytes.end()), nullptr, is_last ? 1 : 0, &status);
    for (UChar& unit : is_latin10_ ? std::span(buffer.data(), end) : std::span<UChar>()) {
      if (unit >= 0xa0) unit = latin10_upper_half.at(unit - 0xa0U);
    }
    units.append(buffer.data(), static_cast<int>(end - buffer.data()));
  }
  std::string text;
  return units.toUTF8String(text);
}

Character Character::take_from(std::string_view& utf8) {
  const auto lead = static_cast<unsigned char>(utf8.front());
  const int ones = std::countl_one(lead);
  Character first{lead & (0x7fU >> ones), utf8.substr(0, static_cast<std::size_t>(std::max(ones, 1)))};
  for (const char c : first.bytes.substr(1))
    first.code = first.code << 6 | (static_cast<unsigned char>(c) & 0x3fU);
  utf8.remove_prefix(first.bytes.size());
  return first;
}

bool Character::is_blank() const {
  constexpr char32_t blank_braille_cell = 0x2800;
  if (code < 0x80) return code <= ' ' || code == 0x7f;
  return code <= 0xa0 || code == blank_braille_cell || u_isUWhiteSpace(static_cast<UChar32>(code)) != 0;
}

bool Character::is_invisible() const {
  return code >= 0x80 &&
         u_hasBinaryProperty(static_cast<UChar32>(code), UCHAR_DEFAULT_IGNORABLE_CODE_POINT) != 0;
}

std::string casemap(std::string_view utf8) {
  if (is_ascii(utf8)) return to_upper(utf8);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfkd = icu::Normalizer2::getNFKDInstance(status);
  INVARIANT(nfkd != nullptr);
  std::string text;
  text.reserve(utf8.size());
  icu::UnicodeString parts;
  while (!utf8.empty()) {
    const auto take_run = [&utf8](bool ascii) {
      const std::string_view run(utf8.begin(),
                                 std::ranges::find(utf8, !ascii, [](char c) { return is_ascii(c); }));
      utf8.remove_prefix(run.size());
      return run;
    };
    text += take_run(true);
    const std::string_view run = take_run(false);
    const auto units = icu::UnicodeString::fromUTF8({run.data(), static_cast<int>(run.size())});
    icu::UnicodeString mapped;
    for (int i = 0; i < units.length(); i = units.moveIndex32(i, 1)) {
      const UChar32 title = u_totitle(units.char32At(i));
      nfkd->getDecomposition(title, parts) != 0 ? mapped.append(parts) : mapped.append(title);
    }
    mapped.toUTF8String(text);
  }
  return to_upper(text);
}

}  // namespace restante::mime
