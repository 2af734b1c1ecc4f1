#pragma once

#include "core/imap/search_query.h"

namespace restante::imap {

struct Hit {
  mail::Uid uid = 0;
  std::uint32_t label = 0;  // What the client is told: its UID or its number.
  mail::ModSeq modseq = 0;
  unsigned relevancy = 0;  // From 1 to 100, if the search has a FUZZY key.
};

inline std::unexpected<Error> needs_fuzzy_key() { return fail(Errc::invalid, "RELEVANCY needs a FUZZY key"); }

// In the order of the mailbox.
Result<std::vector<Hit>> find_hits(Session& session, SearchQuery& query);

// For sorting and threading. Leaves out those that have been expunged meanwhile.
using HitVisitor = std::function<void(const Hit&, const mail::Message&, const mime::Summary&)>;
Result<void> visit_hits(Session& session, const std::vector<Hit>& hits, bool with_summaries,
                        const HitVisitor& visit);

// What SEARCH and SORT are to answer with.
class Results {
 public:
  Result<void> read_options(Session& session);  // RETURN and the space behind it, if it comes next.
  // `verb` names the response for a client that has asked for no other.
  Reply send(Session& session, std::string_view verb, const Result<std::vector<Hit>>& found,
             const SearchQuery& query) const;

 private:
  Result<void> read_option(wire::ImapReader& input);
  std::vector<Hit> named_in_answer(const std::vector<Hit>& hits) const;
  std::string extended_data(const std::vector<Hit>& hits) const;
  bool has(const char* option) const { return options_.contains(option); }

  std::set<std::string> options_;
  PartialRange partial_;
};

}  // namespace restante::imap
