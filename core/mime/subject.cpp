#include "core/mime/subject.h"

#include "core/mime/charset.h"
#include "core/mime/words.h"
#include "io/text.h"

namespace restante::mime {
namespace {

constexpr std::size_t max_subject_bytes = 2048;

bool take_tag(std::string_view& text) {
  const std::size_t end = text.find_first_of("[]", 1);
  if (!text.starts_with('[') || end == std::string_view::npos || text[end] != ']') return false;
  text = trim(text.substr(end + 1));
  return true;
}

bool take_reply_mark(std::string_view& text) {
  std::string_view rest = text;
  if (!take_prefix(rest, "RE") && !take_prefix(rest, "FWD") && !take_prefix(rest, "FW")) return false;
  rest = trim(rest);
  take_tag(rest);
  if (!take_prefix(rest, ":")) return false;
  text = trim(rest);
  return true;
}

}  // namespace

BaseSubject BaseSubject::of(std::string_view value) {
  const std::string whole = collapse_spaces(casemap(decode_words(value.substr(0, max_subject_bytes))));
  bool is_reply = false;
  for (std::string_view text = whole;;) {
    std::string_view rest = text;
    if (text.ends_with("(FWD)")) {
      text = trim(text.substr(0, text.size() - 5));
    } else if (take_tag(rest) && !rest.empty()) {
      text = rest;
      continue;
    } else if (text.starts_with("[FWD:") && text.ends_with(']')) {
      text = trim(text.substr(5, text.size() - 6));
    } else if (!take_reply_mark(text)) {
      return {std::string(text), is_reply};
    }
    is_reply = true;
  }
}

}  // namespace restante::mime
