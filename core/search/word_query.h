#pragma once

#include <memory>

#include "core/index/terms.h"
#include "core/search/scan.h"

namespace restante::search {

// The words of a search that forgives: a message matches if it has each, or a synonym, in some form. Stems,
// typos and prefixes are worked out from the terms when they are searched, so they cost the index nothing and
// their settings need no rebuild.
class WordQuery {
 public:
  using Strengths = std::vector<float>;  // For each word, how strongly a message has it.
  static constexpr std::size_t max_words = 64;

  // Whether a key can be searched by words: it has some, and is for the body, all text or an envelope field.
  static bool suits(const TextKey& key);
  static Result<WordQuery> parse(const TextKey& key,
                                 const index::TextSettings& settings);  // Errc::too_large.

  const std::vector<index::FieldId>& fields() const { return fields_; }
  std::size_t size() const { return words_.size(); }

  // 0 unless the term is a form of the word. Then it matches one of the patterns.
  std::uint32_t closeness(std::size_t word, index::FieldId field, std::string_view term) const;
  index::Pattern by_first_letter(std::size_t word) const;
  std::optional<index::Pattern> by_inner_part(std::size_t word, index::FieldId field) const;

  // What a field of `length` terms adds to a strength, if the closeness of them all comes to `sum`.
  float strength(index::FieldId field, std::uint64_t sum, std::uint64_t length) const;
  // BM25, with the weights that say how rare each word is. 0 unless the message matches.
  float score(const Strengths& strengths, const Strengths& weights) const;

 private:
  class Stemmers;
  struct Word {
    std::string term;
    std::string first_letter;
    std::string folded;
    std::array<std::string, 2> stems;
    std::size_t typos = 0;
  };
  using Phrase = std::vector<std::size_t>;  // Places of words.
  using Choice = std::vector<Phrase>;       // What was asked for, and then its synonyms.

  Phrase add_words(std::span<const std::string> terms, const index::TextSettings& settings);
  bool shares_stem(const Word& word, const std::string& folded) const;

  std::shared_ptr<Stemmers> stemmers_;
  std::vector<index::FieldId> fields_;
  std::vector<float> boosts_;         // By field.
  std::vector<bool> forgives_typos_;  // By field.
  bool prefixes_ = true;
  std::vector<Word> words_;
  std::vector<Choice> choices_;  // All are needed.
};

}  // namespace restante::search
