#pragma once

#include <deque>
#include <functional>

#include "core/imap/session.h"
#include "core/imap/text_search.h"
#include "core/mime/summary.h"

namespace restante::imap {

// The keys of a search. They are asked up to three times about a message, as more of it has been read.
class SearchQuery : Pinned {
 public:
  struct Candidate {
    const NumberedMessage* numbered = nullptr;
    const mime::Summary* summary = nullptr;
    bool texts_were_sought = false;
  };
  using Answer = std::optional<bool>;  // Nothing if it depends on what has not been read.
  using Key = std::function<Answer(const Candidate&)>;

  explicit SearchQuery(Session& session) : session_(session), input_(session.input) {}

  Result<void> read_charset();
  Result<void> read_keys();  // To the end of the command.
  // Gives "*" and "$" their meaning. No message outside of the result can match.
  mail::UidSet resolve();

  Answer matches(const Candidate& candidate) const { return root_(candidate); }
  bool needs_summary() const { return needs_summary_; }
  bool asks_for_modseq() const { return asks_for_modseq_; }
  TextSearch& texts() { return texts_; }

 private:
  struct Set {
    MessageSet given;
    bool by_uid = false;
    bool is_required = false;
  };

  Result<Key> read_all_of(std::size_t depth);
  Result<Key> read_any_of(std::size_t depth);
  Result<Key> read_key(std::size_t depth);
  Result<Key> read_leaf(std::size_t depth);
  Key key_without_argument(std::string_view name);
  Result<Key> read_set(bool by_uid, std::size_t depth);
  Result<Key> read_text_key(const std::string& name);
  Result<Key> read_date_key(std::string_view name);
  Result<Key> read_number_key(const std::string& name);
  Result<Key> read_word_key(const std::string& name);

  Session& session_;
  wire::ImapReader& input_;
  std::string charset_;
  Key root_;
  std::size_t keys_ = 0;
  std::deque<Set> sets_;  // Keys point into these.
  TextSearch texts_;
  bool needs_summary_ = false;
  bool asks_for_modseq_ = false;
};

// When it was written, or else when it came.
wire::DateTime sent_date(const mail::Message& message, const mime::Summary& summary);

}  // namespace restante::imap
