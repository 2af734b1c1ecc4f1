#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>

#include "core/imap/selection.h"
#include "core/mime/substring.h"
#include "core/wire/imap_reader.h"

namespace restante::imap {

// The keys of a SEARCH. BODY and TEXT look at the stored bytes as they are, ignoring ASCII case.
class SearchQuery : Pinned {
 public:
  Result<void> read(wire::ImapReader& input);
  void resolve_stars(const Numbering& numbering);

  // Nothing if that depends on the message's bytes.
  std::optional<bool> matches_unread(const NumberedMessage& numbered);
  Result<bool> matches(const NumberedMessage& numbered, mail::BlobReader& blob);

 private:
  using Key = std::function<std::optional<bool>(const NumberedMessage&)>;
  struct Text {
    mime::SubstringFinder finder;
    bool includes_header = false;
  };
  struct Set {
    wire::SequenceSet set;
    bool by_uid = false;
  };

  Result<Key> read_all_of(wire::ImapReader& input, std::size_t depth);
  Result<Key> read_key(wire::ImapReader& input, std::size_t depth);
  Result<Key> read_key_with_argument(wire::ImapReader& input, const std::string& name, std::size_t depth);
  Result<Key> read_set(wire::ImapReader& input, bool by_uid);

  Key root_;
  std::size_t keys_ = 0;
  std::deque<Text> texts_;  // Keys point into these.
  std::deque<Set> sets_;
  bool texts_were_sought_ = false;
};

}  // namespace restante::imap
