#include "core/search/word_query.h"

#include <libstemmer.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <numeric>

#include "core/search/mail_schema.h"
#include "core/search/words.h"

namespace restante::search {
namespace {

using Terms = std::vector<std::string>;

namespace worth {
constexpr std::uint32_t same = 20, without_accents = 16, same_stem = 12, prefix = 6, one_typo = 4,
                        inner_part = 3, two_typos = 2;
constexpr float synonym = 0.75F;
}  // namespace worth

constexpr std::size_t least_inner_bytes = 3;
constexpr float saturation = 1.2F;  // BM25's k1.

// In place of the mean over the index, so that a score does not depend on how much has been indexed.
float usual_length(index::FieldId in) { return in == field::body || in == field::header ? 300 : 8; }

Terms terms_in(std::string_view text) { return terms_of(mime::casemap(text)); }

bool lists(const Terms& words, std::string_view term) {
  return std::ranges::any_of(words, [&](const std::string& it) { return mime::casemap(it) == term; });
}

// In lower case and without accents, as the stemmers want it.
std::string fold(std::string_view term) {
  if (is_ascii(term)) return to_lower(term);
  const icu::UnicodeString units =
      icu::UnicodeString::fromUTF8({term.data(), static_cast<int>(term.size())}).foldCase();
  icu::UnicodeString kept;
  for (int i = 0; i < units.length(); i = units.moveIndex32(i, 1)) {
    if (ublock_getCode(units.char32At(i)) != UBLOCK_COMBINING_DIACRITICAL_MARKS)
      kept.append(units.char32At(i));
  }
  std::string folded;
  return kept.toUTF8String(folded);
}

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (std::size_t begin = 0, end = 1; end <= text.size(); ++end) {
    if (end < text.size() && U8_IS_TRAIL(text[end])) continue;
    characters.push_back(text.substr(begin, end - begin));
    begin = end;
  }
  return characters;
}

// Insertions, deletions, replacements and swaps of neighbours. Any number past `most` stands for the others.
std::size_t typos_between(std::string_view one, std::string_view other, std::size_t most) {
  if (std::max(one.size(), other.size()) - std::min(one.size(), other.size()) >
      (is_ascii(one) && is_ascii(other) ? most : 4 * most))
    return most + 1;
  const auto a = characters_of(one);
  const auto b = characters_of(other);
  std::array<std::vector<std::size_t>, 3> rows;
  rows.fill(std::vector<std::size_t>(b.size() + 1));
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::ranges::rotate(rows, rows.end() - 1);
    auto& [row, above, two_above] = rows;
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
    if (std::ranges::min(row) > most) return most + 1;
  }
  return rows[0].back();
}

// The longest beginning of `terms` that has synonyms, and those.
std::pair<std::size_t, std::vector<Terms>> synonyms_at(std::span<const std::string> terms,
                                                       const index::TextSettings& settings) {
  std::map<std::size_t, std::vector<Terms>> by_length{{1, {}}};
  for (const index::TextSettings::Synonyms& rule : settings.synonyms) {
    for (const std::string& from : rule.from) {
      const Terms phrase = terms_in(from);
      if (phrase.empty() || phrase.size() > terms.size() ||
          !std::ranges::equal(phrase, terms.first(phrase.size())))
        continue;
      for (const std::string& to : rule.to.empty() ? rule.from : rule.to) {
        if (to != from) by_length[phrase.size()].push_back(terms_in(to));
      }
    }
  }
  return *by_length.rbegin();
}

std::vector<index::FieldId> fields_of(const TextKey& key) {
  if (key.scope == TextKey::Scope::field) return {field::of(key.summary_field()).value()};
  if (key.scope == TextKey::Scope::body) return {field::identifiers, field::body};
  std::vector<index::FieldId> all(field::body - field::identifiers + 1);
  std::iota(all.begin(), all.end(), field::identifiers);
  return all;
}

}  // namespace

class WordQuery::Stemmers {
 public:
  std::string stem(std::size_t language, std::string_view folded) {
    sb_stemmer* stemmer = stemmers_.at(language).get();
    const sb_symbol* stem = sb_stemmer_stem(stemmer, reinterpret_cast<const sb_symbol*>(folded.data()),
                                            static_cast<int>(folded.size()));
    INVARIANT(stem != nullptr);
    return {reinterpret_cast<const char*>(stem), static_cast<std::size_t>(sb_stemmer_length(stemmer))};
  }

 private:
  using Stemmer = std::unique_ptr<sb_stemmer, decltype(&sb_stemmer_delete)>;
  std::array<Stemmer, 2> stemmers_{Stemmer(sb_stemmer_new("english", nullptr), sb_stemmer_delete),
                                   Stemmer(sb_stemmer_new("german", nullptr), sb_stemmer_delete)};
};

bool WordQuery::suits(const TextKey& key) {
  return (key.scope != TextKey::Scope::field || field::of(key.summary_field())) &&
         !terms_of(key.text).empty();
}

Result<WordQuery> WordQuery::parse(const TextKey& key, const index::TextSettings& settings) {
  WordQuery query;
  query.stemmers_ = std::make_shared<Stemmers>();
  query.fields_ = fields_of(key);
  query.prefixes_ = settings.prefixes;
  for (const index::Field& it : mail_schema({}, {}).fields) {
    query.boosts_.push_back(it.boost);
    query.forgives_typos_.push_back(std::ranges::count(settings.fields_without_typos, it.name) == 0);
  }
  // Their terms are mostly numbers and tokens, of which a near one is another one.
  query.forgives_typos_[field::header] = query.forgives_typos_[field::identifiers] = false;

  const Terms terms = terms_of(key.text);
  if (terms.size() > max_words) return fail(Errc::too_large, "A search by words has at most 64 of them");
  const auto is_stop_word = [&](const std::string& term) { return lists(settings.stop_words, term); };
  const bool drops_stop_words = !std::ranges::all_of(terms, is_stop_word);
  for (std::span left(terms); !left.empty();) {
    const auto [length, synonyms] = synonyms_at(left, settings);
    const std::span asked = std::exchange(left, left.subspan(length)).first(length);
    if (drops_stop_words && length == 1 && is_stop_word(asked.front())) continue;
    Choice& choice = query.choices_.emplace_back(Choice{query.add_words(asked, settings)});
    for (const Terms& synonym : synonyms) {
      if (!synonym.empty()) choice.push_back(query.add_words(synonym, settings));
    }
  }
  return query;
}

WordQuery::Phrase WordQuery::add_words(std::span<const std::string> terms,
                                       const index::TextSettings& settings) {
  Phrase phrase;
  for (const std::string& term : terms) {
    phrase.push_back(static_cast<std::size_t>(std::ranges::find(words_, term, &Word::term) - words_.begin()));
    if (phrase.back() < words_.size()) continue;
    Word& word = words_.emplace_back(Word{term, std::string(characters_of(term).front()), fold(term)});
    word.stems = {stemmers_->stem(0, word.folded), stemmers_->stem(1, word.folded)};
    const std::size_t characters = characters_of(word.folded).size();
    if (settings.typos && !lists(settings.words_without_typos, term) &&
        (settings.typos_on_numbers || !std::ranges::all_of(term, is_digit)))
      word.typos = (characters >= settings.one_typo_from ? 1UZ : 0) +
                   (characters >= settings.two_typos_from ? 1UZ : 0);
  }
  return phrase;
}

index::Pattern WordQuery::by_first_letter(std::size_t word) const {
  return {words_[word].first_letter, true};
}

std::optional<index::Pattern> WordQuery::by_inner_part(std::size_t word, index::FieldId field) const {
  if (!prefixes_ || words_[word].term.size() < least_inner_bytes || field == field::header ||
      field == field::identifiers)
    return std::nullopt;
  return index::Pattern{words_[word].term};
}

// A stemmer rewrites no more than the last two letters that it keeps, so most terms need not go through one.
bool WordQuery::shares_stem(const Word& word, const std::string& folded) const {
  for (std::size_t language = 0; language < word.stems.size(); ++language) {
    const std::string_view stem = word.stems.at(language);
    if (folded.starts_with(stem.substr(0, stem.size() - std::min(stem.size(), 2UZ))) &&
        stemmers_->stem(language, folded) == stem)
      return true;
  }
  return false;
}

std::uint32_t WordQuery::closeness(std::size_t word, index::FieldId field, std::string_view term) const {
  const Word& it = words_[word];
  if (term == it.term) return worth::same;
  const std::uint32_t inner = term.contains(it.term) && by_inner_part(word, field) ? worth::inner_part : 0;
  if (!term.starts_with(it.first_letter)) return inner;
  const std::string folded = fold(term);
  if (folded == it.folded) return worth::without_accents;
  if (shares_stem(it, folded)) return worth::same_stem;
  if (prefixes_ && folded.starts_with(it.folded)) return worth::prefix;
  const std::size_t typos =
      it.typos > 0 && forgives_typos_[field] ? typos_between(it.folded, folded, it.typos) : SIZE_MAX;
  if (typos > it.typos) return inner;
  return std::max(inner, typos == 1 ? worth::one_typo : worth::two_typos);
}

float WordQuery::strength(index::FieldId field, std::uint64_t sum, std::uint64_t length) const {
  return boosts_[field] * static_cast<float>(sum) / worth::same /
         (0.25F + 0.75F * static_cast<float>(length) / usual_length(field));
}

float WordQuery::score(const Strengths& strengths, const Strengths& weights) const {
  float total = 0;
  for (const Choice& choice : choices_) {
    float best = 0;
    for (const Phrase& phrase : choice) {
      if (std::ranges::any_of(phrase, [&](std::size_t word) { return strengths[word] == 0; })) continue;
      float sum = 0;
      for (const std::size_t word : phrase)
        sum += weights[word] * strengths[word] / (strengths[word] + saturation);
      best = std::max(
          best, sum / static_cast<float>(phrase.size()) * (&phrase == &choice.front() ? 1 : worth::synonym));
    }
    if (best == 0) return 0;
    total += best;
  }
  return total;
}

}  // namespace restante::search
