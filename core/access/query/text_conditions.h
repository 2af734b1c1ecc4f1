#pragma once

#include "core/access/open_mailbox.h"
#include "core/access/query/filter.h"
#include "core/search/substrings.h"
#include "core/search/word_search.h"

namespace restante::access {

// The conditions of one filter that look for text. The index is asked about all of them before any message is
// read. They are known by their addresses.
class TextConditions : Pinned {
 public:
  explicit TextConditions(search::Service& service)
      : service_(service), scan_(service.options().preparation) {}

  Result<void> add(const Filter::Text& text);  // Errc::too_large.
  bool empty() const { return places_.empty(); }
  bool need_summary() const { return need_summary_; }

  Result<void> look_up(OpenMailbox& mailbox, const mail::UidSet& uids);
  const search::Verdict& verdict_on(const Filter::Text& text) const;
  float score_of(mail::Uid uid) const { return scores_.contains(uid) ? scores_.at(uid) : 0; }

  // For what the index leaves open. The last two are about the message that `scan` has last looked through.
  search::Scan& scan() { return scan_; }
  bool is_in_summary(const Filter::Text& text) const { return places_.at(&text).is_in_summary; }
  bool has_found(const Filter::Text& text) const { return scan_.has_found(places_.at(&text).index); }

 private:
  struct Place {
    std::size_t index = 0;  // Among the word queries, or else among the substrings.
    bool is_word_query = false;
    bool is_in_summary = false;
  };

  search::Service& service_;
  search::Scan scan_;
  std::map<const Filter::Text*, Place> places_;
  std::vector<search::WordQuery> queries_;
  std::vector<search::Verdict> on_substrings_;
  std::vector<search::Verdict> on_words_;  // These leave nothing open.
  std::map<mail::Uid, float> scores_;
  bool need_summary_ = false;
};

}  // namespace restante::access
