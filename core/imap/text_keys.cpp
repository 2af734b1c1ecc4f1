#include "core/imap/text_keys.h"

namespace restante::imap {
namespace {
constexpr std::size_t max_word_queries = 32;
}

Result<std::size_t> TextKeys::add_words(const search::TextKey& key) {
  if (queries_.size() == max_word_queries)
    return fail(Errc::too_large, "A search has at most 32 FUZZY texts");
  queries_.push_back(TRY(search::WordQuery::parse(key, service_.options().text)));
  return queries_.size() - 1;
}

Result<void> TextKeys::look_up(mail::MailboxView& view, const mail::UidSet& uids) {
  const search::Range range{&view, uids & view.uids()};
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

}  // namespace restante::imap
