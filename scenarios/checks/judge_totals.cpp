#include "scenarios/checks/history.h"
#include "scenarios/harness/script.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Arrival = History::Arrival;
using Change = History::Change;

// Renames to and fro can make a name grow without end, and no script gets so far.
constexpr std::size_t longest_name = 32;

// All that has been asked and told of one letter.
struct Fate {
  std::vector<const History::Arrival*> arrivals;  // That were not refused.
  std::map<Place, std::vector<const History::Change*>> places;
  std::set<Place> at_rest;
};

std::set<std::string> renamed_by(const History::NameRequest& rename, const std::set<std::string>& names) {
  std::set<std::string> renamed;
  for (const std::string& name : names) {
    if ((name + '/').starts_with(rename.name + '/'))
      renamed.insert(rename.to + name.substr(rename.name.size()));
  }
  std::erase_if(renamed, [](const std::string& it) { return it.size() > longest_name; });
  return renamed;
}

class Totals {
 public:
  Totals(const History& history, Moment at_rest) : history_(history) {
    std::map<Place, std::uint64_t> letters;
    for (const Arrival& arrival : history.arrivals) {
      if (!arrival.refused) fates_[arrival.letter].arrivals.push_back(&arrival);
    }
    for (const History::Listing& listing : history.listings) {
      const bool is_final = listing.span.asked >= at_rest;
      if (is_final) surviving_.insert(listing.uid_validity);
      for (const auto& [uid, message] : listing.messages) {
        const Place place{listing.uid_validity, uid};
        Fate& fate = fates_[letters[place] = message.letter];
        fate.places[place];
        if (is_final) fate.at_rest.insert(place);
      }
    }
    for (const Change& change : history.changes) {
      if (letters.contains(change.place))
        fates_[letters.at(change.place)].places[change.place].push_back(&change);
    }
  }

  Result<void> check() const {
    for (const auto& [letter, fate] : fates_) {
      const std::int64_t least =
          std::max(surely_made(fate) - perhaps_expunged(fate) - perhaps_deleted(fate), 0L);
      const std::int64_t most =
          count(fate, [](const Arrival& it) { return it.kind != Arrival::Kind::move; }) +
          removed_during_delivery(fate);
      if (std::ssize(fate.at_rest) < least || std::ssize(fate.at_rest) > most)
        return violation("letter {} is there {} times, and not {} to {}", letter, fate.at_rest.size(), least,
                         most);
    }
    return {};
  }

 private:
  static std::int64_t count(const Fate& fate, const std::function<bool(const Arrival&)>& counts) {
    return std::ranges::count_if(fate.arrivals, [&](const Arrival* it) { return counts(*it); });
  }

  static std::int64_t count_places(const Fate& fate, const std::function<bool(const Change&)>& has) {
    return std::ranges::count_if(fate.places, [&](const auto& place) {
      return std::ranges::any_of(place.second, [&](const Change* it) { return has(*it); });
    });
  }

  // A delivery into several mailboxes replaces such a copy, or else gives up.
  std::int64_t removed_during_delivery(const Fate& fate) const {
    if (fate.arrivals.empty() || fate.arrivals.front()->kind != Arrival::Kind::one_of_many) return 0;
    const Moment end = history_.end_of(*fate.arrivals.front());
    return count_places(fate, [end](const Change& it) { return it.removes() && it.span.asked < end; });
  }

  // A delivery without an answer counts once its letter has been seen.
  std::int64_t surely_made(const Fate& fate) const {
    const std::int64_t answered = count(
        fate, [](const Arrival& it) { return it.kind != Arrival::Kind::move && it.span.is_answered(); });
    if (fate.places.empty() || fate.arrivals.empty() || fate.arrivals.front()->span.is_answered())
      return answered;
    const std::int64_t firsts = count(fate, [](const Arrival& it) { return it.kind < Arrival::Kind::copy; });
    return answered + (removed_during_delivery(fate) > 0 ? 1 : firsts);
  }

  // Copies take their flags along, so \Deleted may have been set anywhere, but not after the expunge.
  std::int64_t perhaps_expunged(const Fate& fate) const {
    Moment first_doomed = unanswered;
    for (const auto& [place, changes] : fate.places) {
      for (const Change* it : changes) {
        if (it->kind == Change::Kind::set_flags && (it->flags & deleted_flag) != 0)
          first_doomed = std::min(first_doomed, it->span.asked);
      }
    }
    return count_places(fate, [&](const Change& it) {
      return it.kind == Change::Kind::expunge && first_doomed < history_.end_of(it) &&
             !fate.at_rest.contains(it.place);
    });
  }

  // Under any name that its mailbox may have got since.
  bool may_be_deleted_after(const Arrival& arrival) const {
    using Kind = History::NameRequest::Kind;
    std::set<std::string> names{arrival.mailbox};
    for (std::size_t known = 0; std::exchange(known, names.size()) < names.size();) {
      for (const History::NameRequest& it : history_.name_requests) {
        if (it.refused || history_.end_of(it.span) < arrival.span.asked) continue;
        if (it.kind == Kind::remove && names.contains(it.name)) return true;
        if (it.kind == Kind::rename) names.merge(renamed_by(it, names));
      }
    }
    return false;
  }

  // With a mailbox that it has gone into before that was deleted, and has not been moved out of.
  std::int64_t perhaps_deleted(const Fate& fate) const {
    return count(fate, [&](const Arrival& it) {
      if (is_lasting(it.mailbox) || surviving_.contains(it.place.uid_validity) || !may_be_deleted_after(it))
        return false;
      return !fate.places.contains(it.place) ||
             std::ranges::none_of(fate.places.at(it.place), [](const Change* change) {
               return change->kind == Change::Kind::take_away && change->span.is_answered();
             });
    });
  }

  const History& history_;
  std::map<std::uint64_t, Fate> fates_;
  std::set<std::uint32_t> surviving_;  // The UIDVALIDITYs at rest.
};

}  // namespace

Result<void> judge_totals(const History& history, Moment at_rest) { return Totals(history, at_rest).check(); }

}  // namespace restante::scenarios
