#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/index/terms.h"

namespace restante::search {

// Splits casemapped text into terms. Each character is judged on its own, so a query splits where any text
// that holds it does.
//  - A run of letters, digits and marks is a term. A long one becomes windows that overlap.
//  - A run of ideographs or kana, which has no spaces to go by, becomes its pairs, or its one character.
class WordSplitter {
 public:
  using Sink = std::function<void(std::string_view term)>;
  // Any part of a word that is no longer lies within one term.
  static constexpr std::size_t overlap_bytes = 32;
  static constexpr std::size_t window_bytes = 128;

  explicit WordSplitter(Sink sink) : sink_(std::move(sink)) {}

  void feed(std::string_view text);  // No character spans two calls.
  void end_word();

 private:
  void add_to_word(std::string_view more);
  void add_ideograph(std::string_view character);

  Sink sink_;
  std::string word_;
  bool in_ideographs_ = false;
  bool has_pair_ = false;
};

std::vector<std::string> terms_of(std::string_view text);
bool is_identifier(std::string_view term, std::size_t least_characters);
std::string unicode_version();  // That decides what a letter is.

// What the terms of a field must show if it holds some casemapped text.
struct RequiredTerms {
  static RequiredTerms of(std::string_view text);

  std::vector<index::Pattern> patterns;  // The most telling first. None if the text has no word.
  bool are_proof = false;                // Then the reverse holds too.
};

}  // namespace restante::search
