#pragma once

#include "core/search/substrings.h"
#include "core/search/word_search.h"

namespace restante::imap {

// The keys of one search that look for text. The index is asked about all of them before any message is read.
class TextKeys : Pinned {
 public:
  explicit TextKeys(search::Service& service) : service_(service), scan_(service.options().preparation) {}

  // Each returns the key's place among those of its kind.
  std::size_t add_substring(search::TextKey key) { return scan_.add(std::move(key)); }
  Result<std::size_t> add_words(const search::TextKey& key);
  std::size_t size() const { return scan_.keys().size() + queries_.size(); }

  Result<void> look_up(mail::MailboxView& view, const mail::UidSet& uids);
  const search::Verdict& on_substring(std::size_t place) const { return on_substrings_[place]; }
  const search::Verdict& on_words(std::size_t place) const {
    return on_words_[place];
  }  // It leaves nothing open.
  float score_of(mail::Uid uid) const { return scores_.contains(uid) ? scores_.at(uid) : 0; }

  search::Scan& scan() { return scan_; }

 private:
  search::Service& service_;
  search::Scan scan_;
  std::vector<search::WordQuery> queries_;
  std::vector<search::Verdict> on_substrings_;
  std::vector<search::Verdict> on_words_;
  std::map<mail::Uid, float> scores_;
};

}  // namespace restante::imap
