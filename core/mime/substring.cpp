#include "core/mime/substring.h"

#include <algorithm>
#include <array>

#include "io/text.h"

namespace restante::mime {

SubstringFinder::SubstringFinder(std::string_view text) : text_(to_upper(text)), fallback_(text.size() + 1) {
  for (std::size_t i = 1; i < text_.size(); ++i) fallback_[i + 1] = advance(fallback_[i], text_[i]);
}

void SubstringFinder::feed(std::string_view bytes) {
  std::size_t matched = matched_;
  // Most bytes begin no match, and memchr passes over them. Each of the two searches only moves forward.
  std::array<std::size_t, 2> starts{};
  for (std::size_t i = 0; i < bytes.size() && matched < text_.size(); ++i) {
    if (matched == 0) {
      if (starts[0] <= i) starts[0] = bytes.find(text_.front(), i);
      if (starts[1] <= i) starts[1] = bytes.find(to_lower(text_.front()), i);
      i = std::ranges::min(starts);
      if (i == std::string_view::npos) break;
    }
    matched = advance(matched, to_upper(bytes[i]));
  }
  matched_ = matched;
}

std::size_t SubstringFinder::advance(std::size_t matched, char c) const {
  while (matched > 0 && text_[matched] != c) matched = fallback_[matched];
  return text_[matched] == c ? matched + 1 : 0;
}

}  // namespace restante::mime
