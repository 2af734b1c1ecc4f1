#include "core/mime/summary.h"

#include "io/text.h"

namespace restante::mime {
namespace {
constexpr std::size_t preview_characters = 200;
}

Summarizer::Summarizer()
    : extractor_(std::bind_front(&Summarizer::add_to_preview, this), false), parser_(extractor_) {}

Summary Summarizer::finish() {
  Part root = parser_.finish();
  return {std::move(root), std::string(trim(preview_))};
}

bool Summarizer::add_to_preview(const Passage& passage) {
  if (passage.origin != Passage::Origin::body) return true;
  if (!passage.continues && !preview_.empty()) return false;
  if (!passage.continues) at_line_start_ = true;
  for (const char c : passage.text) {
    if (std::exchange(at_line_start_, c == '\n')) in_quotation_ = c == '>';
    const bool is_gap = c == ' ' || is_control(c);
    if (in_quotation_ || (is_gap && (preview_.empty() || preview_.back() == ' '))) continue;
    const bool begins_character = (c & 0xc0) != 0x80;
    if (begins_character && ++characters_ > preview_characters) return false;
    preview_ += is_gap ? ' ' : c;
  }
  return true;
}

}  // namespace restante::mime
