#include "core/access/query/text_conditions.h"

namespace restante::access {
namespace {
constexpr std::size_t max_word_queries = 32;
}  // namespace

Result<void> TextConditions::add(const Filter::Text& text) {
  if (!text.is_fuzzy || !search::WordQuery::suits(text.key)) {
    const bool is_in_summary = text.key.summary_field().has_value();
    need_summary_ = need_summary_ || is_in_summary;
    places_[&text] = {.index = scan_.add(text.key), .is_in_summary = is_in_summary};
    return {};
  }
  if (queries_.size() == max_word_queries)
    return fail(Errc::too_large, "A search has at most 32 FUZZY texts");
  places_[&text] = {.index = queries_.size(), .is_word_query = true};
  queries_.push_back(TRY(search::WordQuery::parse(text.key, service_.options().text)));
  return {};
}

Result<void> TextConditions::look_up(OpenMailbox& mailbox, const mail::UidSet& uids) {
  const search::Range range{&mailbox.view_, uids & mailbox.uids()};
  on_substrings_ = TRY(search::look_up(service_, range, scan_.keys()));
  for (const search::WordQuery& query : queries_) {
    mail::UidSet hits;
    for (const auto& [at, score] : TRY(find_words(service_, {&range, 1}, query))) {
      hits.append(at.uid);
      scores_[at.uid] += score;
    }
    on_words_.push_back({hits, hits});
  }
  return {};
}

const search::Verdict& TextConditions::verdict_on(const Filter::Text& text) const {
  const Place& place = places_.at(&text);
  return (place.is_word_query ? on_words_ : on_substrings_)[place.index];
}

}  // namespace restante::access
