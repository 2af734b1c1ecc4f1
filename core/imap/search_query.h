#pragma once

#include <deque>
#include <functional>

#include "core/imap/session.h"
#include "core/imap/text_keys.h"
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
  struct Key {
    Key() = default;
    Key(std::invocable<const Candidate&> auto own_test,
        std::function<search::Verdict()> own_verdict = nullptr)
        : test(std::move(own_test)), verdict(std::move(own_verdict)) {}

    std::function<Answer(const Candidate&)> test;
    std::function<search::Verdict()> verdict;  // Only if the index has a say in it.
  };

  explicit SearchQuery(Session& session)
      : session_(session), input_(session.input), texts_(session.service.search) {}

  Result<void> read_charset();
  Result<void> read_keys();  // To the end of the command.
  // Gives "*" and "$" their meaning, and asks the index. No message outside of the result can match.
  Result<mail::UidSet> resolve();

  Answer matches(const Candidate& candidate) const { return root_.test(candidate); }
  bool needs_summary() const { return needs_summary_; }
  bool asks_for_modseq() const { return asks_for_modseq_; }
  bool has_fuzzy_key() const { return has_fuzzy_key_; }
  // Messages that the client still counts have been expunged, and so are in no result.
  bool& some_are_gone() { return some_are_gone_; }
  std::string reply() const {
    return some_are_gone_ ? "OK [EXPUNGEISSUED] Some messages are gone" : "OK Done";
  }
  TextKeys& texts() { return texts_; }

 private:
  struct Set {
    MessageSet given;
    bool by_uid = false;
    bool is_required = false;
  };

  Result<Key> read_all_of(std::size_t depth);
  Result<Key> read_any_of(std::size_t depth);
  Result<Key> read_key(std::size_t depth);
  Result<Key> read_fuzzy_key(std::size_t depth);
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
  TextKeys texts_;
  bool some_are_gone_ = false;
  bool in_fuzzy_key_ = false;
  bool has_fuzzy_key_ = false;
  bool needs_summary_ = false;
  bool asks_for_modseq_ = false;
};

// When it was written, or else when it came.
wire::DateTime sent_date(const mail::Message& message, const mime::Summary& summary);

}  // namespace restante::imap
