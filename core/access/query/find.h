#pragma once

#include "core/access/open_mailbox.h"
#include "core/access/query/filter.h"

namespace restante::search {
class Service;
}

namespace restante::access {

struct Hit {
  mail::Uid uid = 0;
  mail::ModSeq modseq = 0;
  unsigned relevancy = 100;  // From 1 to 100, by the filter's fuzzy texts.
};

struct Found {
  std::vector<Hit> hits;       // By rising UID.
  bool some_are_gone = false;  // Of those that were to be searched: they have been expunged.
};

// Searches the messages `among`. Errc::too_large for too many fuzzy texts or words.
Result<Found> find_messages(search::Service& index, OpenMailbox& mailbox, const mail::UidSet& among,
                            const Filter& filter);

// For sorting and threading what find_messages() gave. Leaves out those that have been expunged meanwhile.
using HitVisitor = std::function<void(const Hit&, const mail::Message&, const mime::Summary&)>;
Result<void> visit_hits(OpenMailbox& mailbox, const std::vector<Hit>& hits, bool with_summaries,
                        const HitVisitor& visit);

mail::UidSet uids_of(std::vector<Hit> hits);

}  // namespace restante::access
