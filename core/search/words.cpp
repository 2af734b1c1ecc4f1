#include "core/search/words.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "core/codec/bytes.h"
#include "io/text.h"

namespace restante::search {
namespace {

constexpr std::size_t max_patterns = 8;

// Negative for bytes that are not UTF-8.
UChar32 take_character(std::string_view& text) {
  UChar32 character = 0;
  std::size_t size = 0;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  U8_NEXT(bytes, size, text.size(), character);
  text.remove_prefix(size);
  return character;
}

constexpr auto is_ascii_of_word = [](char c) { return is_letter(c) || is_digit(c); };
bool is_ideograph(UChar32 c) {
  return (c > 0x3040 && c < 0x30fb) || (c > 0x30fb && c < 0x3100) ||
         u_hasBinaryProperty(c, UCHAR_IDEOGRAPHIC) != 0;
}
bool is_of_word(UChar32 c) { return (U_GET_GC_MASK(c) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK)) != 0; }

// A short pattern that is open at an end matches much, and each match costs its postings.
std::size_t worth_of(const index::Pattern& it) {
  return it.text.size() + (it.at_start ? 1 : 0) + (it.at_end ? 1 : 0);
}

}  // namespace

void WordSplitter::feed(std::string_view text) {
  while (!text.empty()) {
    const std::string_view before = text;
    if (is_ascii(text.front())) {
      const auto run = static_cast<std::size_t>(
          std::ranges::find_if_not(text.substr(0, overlap_bytes), is_ascii_of_word) - text.begin());
      text.remove_prefix(std::max(run, 1UZ));
      run > 0 ? add_to_word(before.substr(0, run)) : end_word();
      continue;
    }
    const UChar32 c = take_character(text);
    const std::string_view character = before.substr(0, before.size() - text.size());
    if (c > 0 && is_ideograph(c)) {
      add_ideograph(character);
    } else {
      c > 0 && is_of_word(c) ? add_to_word(character) : end_word();
    }
  }
}

// Either ASCII or one character, so that windows end in the same places however the text was cut.
void WordSplitter::add_to_word(std::string_view more) {
  if (in_ideographs_) end_word();
  if (word_.size() < window_bytes) {
    const std::size_t fitting = is_ascii(more.front()) ? window_bytes - word_.size() : more.size();
    word_ += more.substr(0, fitting);
    if (more.size() <= fitting) return;
    more.remove_prefix(fitting);
  }
  sink_(word_);
  std::size_t kept_from = word_.size() - overlap_bytes;
  while (U8_IS_TRAIL(word_[kept_from])) --kept_from;
  word_.erase(0, kept_from) += more;
}

void WordSplitter::add_ideograph(std::string_view character) {
  if (!in_ideographs_) end_word();
  has_pair_ = std::exchange(in_ideographs_, true);
  if (has_pair_) sink_(word_.append(character));
  word_ = character;
}

void WordSplitter::end_word() {
  if (!word_.empty() && !has_pair_) sink_(word_);
  word_.clear();
  in_ideographs_ = has_pair_ = false;
}

std::vector<std::string> terms_of(std::string_view text) {
  std::vector<std::string> terms;
  WordSplitter splitter([&](std::string_view term) { terms.emplace_back(term); });
  splitter.feed(text);
  splitter.end_word();
  return terms;
}

bool is_identifier(std::string_view term, std::size_t least_characters) {
  if (term.size() < least_characters) return false;
  std::size_t characters = 0;
  bool has_letter = false;
  bool has_digit = false;
  for (; !term.empty(); ++characters) {
    const UChar32 c = take_character(term);
    has_letter = has_letter || u_isalpha(c) != 0;
    has_digit = has_digit || u_isdigit(c) != 0;
  }
  return has_letter && has_digit && characters >= least_characters;
}

std::string unicode_version() {
  std::array<std::uint8_t, U_MAX_VERSION_LENGTH> version{};
  u_getUnicodeVersion(version.data());
  return codec::sortable(version[0], 2) + codec::sortable(version[1], 2);
}

RequiredTerms RequiredTerms::of(std::string_view text) {
  const std::vector<std::string> terms = terms_of(text);
  RequiredTerms required{.are_proof = terms.size() == 1 && terms.front() == text &&
                                      text.size() <= WordSplitter::overlap_bytes};
  for (const std::string& term : terms) {
    // The text's first word can be the end of a longer one, and its last the start of one.
    const bool is_short = term.size() <= WordSplitter::overlap_bytes;
    required.patterns.push_back({term.substr(0, WordSplitter::overlap_bytes),
                                 is_short && (&term != &terms.front() || !text.starts_with(term)),
                                 is_short && (&term != &terms.back() || !text.ends_with(term))});
  }
  std::ranges::stable_sort(required.patterns, std::greater(), worth_of);
  while (required.patterns.size() > max_patterns ||
         (required.patterns.size() > 1 && worth_of(required.patterns.back()) < 3))
    required.patterns.pop_back();
  return required;
}

}  // namespace restante::search
