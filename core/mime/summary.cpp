#include "core/mime/summary.h"

#include "io/text.h"

namespace restante::mime {
namespace {
constexpr std::size_t preview_characters = 200;
constexpr std::size_t max_invisible_bytes = 32;  // The flag of a region has 24.

bool is_variation_selector(const Character& it) { return it.code >= 0xfe00 && it.code <= 0xfe0f; }
}  // namespace

Summarizer::Summarizer()
    : extractor_(std::bind_front(&Summarizer::add_to_preview, this), false), parser_(extractor_) {}

Summary Summarizer::finish() {
  Part root = parser_.finish();
  return {std::move(root), std::string(trim(preview_)), text_rules};
}

bool Summarizer::add_to_preview(const Passage& passage) {
  if (passage.origin != Passage::Origin::body) return true;
  if (!passage.continues && !preview_.empty()) return false;
  if (!passage.continues) at_line_start_ = true;
  for (std::string_view text = passage.text; !text.empty();) {
    const Character it = Character::take_from(text);
    if (std::exchange(at_line_start_, it.code == '\n')) in_quotation_ = it.code == '>';
    if (!in_quotation_ && !show(it)) return false;
    if (in_quotation_ && !at_line_start_) text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  return true;
}

// Senders pad the start of a text with invisible characters, so those count only within a word.
bool Summarizer::show(const Character& character) {
  if (character.bytes.size() == 1 && !character.is_blank() && invisible_.empty()) {
    if (++characters_ <= preview_characters) preview_ += character.bytes.front();
    return characters_ <= preview_characters;
  }
  const bool in_word = !preview_.empty() && preview_.back() != ' ';
  const bool shapes_a_symbol = in_word && !is_ascii(preview_.back()) && is_variation_selector(character);
  if (character.is_invisible() && !shapes_a_symbol) {
    if (in_word && invisible_.size() <= max_invisible_bytes) invisible_ += character.bytes;
    return true;
  }
  std::string added = std::exchange(invisible_, {});
  if (character.is_blank() && !in_word) return true;
  if (character.is_blank() || added.size() > max_invisible_bytes) added.clear();
  added += character.is_blank() ? " " : character.bytes;
  for (const char c : added) characters_ += (c & 0xc0) != 0x80 ? 1 : 0;
  if (characters_ <= preview_characters) preview_ += added;
  return characters_ <= preview_characters;
}

}  // namespace restante::mime
