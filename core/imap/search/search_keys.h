#pragma once

#include "core/access/query/find.h"
#include "core/imap/session/session.h"

namespace restante::imap {

// The keys of one search, parsed into a filter.
class SearchKeys : Pinned {
 public:
  explicit SearchKeys(Session& session) : session_(session), input_(session.input) {}

  Result<void> read_charset();
  // Reads the keys to the end of the command, catches up, and searches the selected mailbox.
  Result<access::Found> read_and_search();

  bool asks_for_modseq() const { return asks_for_modseq_; }
  bool has_fuzzy_key() const { return has_fuzzy_key_; }

 private:
  using Filter = access::Filter;
  // What a set means is known only after catching up.
  struct Set {
    enum class Kind : std::uint8_t { numbers, uids, saved, recent };
    Kind kind = Kind::numbers;
    wire::SequenceSet given;
  };

  Result<Filter> read_all_of(std::size_t depth);
  Result<Filter> read_any_of(std::size_t depth);
  Result<Filter> read_key(std::size_t depth);
  Result<Filter> read_fuzzy_key(std::size_t depth);
  Result<Filter> read_leaf();
  std::optional<Filter> key_without_argument(std::string_view name);
  Filter add_set(Set set);
  Result<Filter> read_set(Set::Kind kind);
  Result<Filter> read_text_key(const std::string& name);
  Result<Filter> read_date_key(std::string_view name);
  Result<Filter> read_number_key(const std::string& name);
  Result<Filter> read_word_key(const std::string& name);
  void fill_in_sets(Filter& filter) const;

  Session& session_;
  wire::ImapReader& input_;
  std::string charset_;
  std::size_t keys_ = 0;
  std::size_t texts_ = 0;
  std::vector<Set> sets_;  // One for each Filter::InSet, from left to right.
  bool in_fuzzy_key_ = false;
  bool has_fuzzy_key_ = false;
  bool asks_for_modseq_ = false;
};

}  // namespace restante::imap
