#pragma once

#include "core/imap/search/search_keys.h"

namespace restante::imap {

inline std::unexpected<Error> needs_fuzzy_key() { return fail(Errc::invalid, "RELEVANCY needs a FUZZY key"); }

// What the client is told of a message: its UID or its number.
std::uint32_t label_of(const Session& session, mail::Uid uid);
std::string reply_to_search(const access::Found& found);

// What SEARCH and SORT are to answer with.
class Results {
 public:
  Result<void> read_options(Session& session);  // RETURN and the space behind it, if it comes next.
  // `verb` names the response for a client that has asked for no other.
  Reply send(Session& session, std::string_view verb, const Result<access::Found>& found,
             const SearchKeys& keys) const;

 private:
  Result<void> read_option(wire::ImapReader& input);
  std::vector<access::Hit> named_in_answer(const std::vector<access::Hit>& hits) const;
  std::string extended_data(const Session& session, const std::vector<access::Hit>& hits) const;
  bool has(const char* option) const { return options_.contains(option); }

  std::set<std::string> options_;
  PartialRange partial_;
};

}  // namespace restante::imap
