#include "scenarios/checks/history.h"
#include "scenarios/harness/script.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Arrival = History::Arrival;
using Change = History::Change;

struct Total {
  void add(const Arrival& arrival, Moment last_deletion) {
    if (arrival.refused) return;
    if (!is_lasting(arrival.mailbox) && arrival.span.asked < last_deletion) may_be_destroyed = true;
    is_moved = is_moved || arrival.kind == Arrival::Kind::move;
    if (arrival.kind == Arrival::Kind::one_of_many) ++of_many;
    if (arrival.kind == Arrival::Kind::move) return;
    ++most;
    if (arrival.span.is_answered()) ++least;
  }

  Result<void> check(std::uint64_t letter) {
    may_be_destroyed = may_be_destroyed || (is_doomed && met_expunge);
    if (was_seen) least = std::max({least, is_moved ? 0 : of_many, std::uint64_t{1}});
    if (may_be_destroyed) least = 0;
    if (of_many > 0 && (is_moved || may_be_destroyed)) most = UINT64_MAX;
    if (found < least || found > most) {
      return violation("letter {} is there {} times, and not {} to {}", letter, found, least, most);
    }
    return {};
  }

  std::uint64_t least = 0;
  std::uint64_t most = 0;
  std::uint64_t of_many = 0;
  std::uint64_t found = 0;
  bool was_seen = false;
  bool is_moved = false;
  bool is_doomed = false;  // Anywhere, since copies take their flags along.
  bool met_expunge = false;
  bool may_be_destroyed = false;
};

}  // namespace

Result<void> judge_totals(const History& history, Moment at_rest) {
  Moment last_deletion = 0;
  for (const History::NameRequest& request : history.name_requests) {
    if (request.kind == History::NameRequest::Kind::remove && !request.refused)
      last_deletion = std::max(last_deletion, request.span.answered);
  }
  std::map<std::uint64_t, Total> totals;
  for (const Arrival& arrival : history.arrivals) totals[arrival.letter].add(arrival, last_deletion);
  std::set<Place> doomed;
  std::set<Place> expunged;
  for (const Change& change : history.changes) {
    if (change.kind == Change::Kind::set_flags && (change.flags & deleted_flag) != 0)
      doomed.insert(change.place);
    if (change.kind == Change::Kind::expunge) expunged.insert(change.place);
  }
  for (const History::Listing& listing : history.listings) {
    for (const auto& [uid, message] : listing.messages) {
      Total& total = totals[message.letter];
      total.was_seen = true;
      total.is_doomed = total.is_doomed || doomed.contains({listing.uid_validity, uid});
      total.met_expunge = total.met_expunge || expunged.contains({listing.uid_validity, uid});
      if (listing.span.asked >= at_rest) ++total.found;
    }
  }
  for (auto& [letter, total] : totals) TRY(total.check(letter));
  return {};
}

}  // namespace restante::scenarios
