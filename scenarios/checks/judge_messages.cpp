#include "scenarios/checks/linearizability.h"
#include "scenarios/harness/script.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Arrival = History::Arrival;
using Change = History::Change;

bool is_first(const Arrival& arrival) { return arrival.kind < Arrival::Kind::copy; }

struct Message {
  enum class Deployment : std::uint8_t { awaited, present, gone };
  auto operator<=>(const Message&) const = default;

  bool explains(const Change& change) {
    if (deployment != Deployment::present) return deployment == Deployment::gone;
    if (change.kind == Change::Kind::set_flags) flags |= change.flags;
    if (change.kind == Change::Kind::clear_flags) flags &= ~change.flags;
    if (change.kind == Change::Kind::take_away ||
        (change.kind == Change::Kind::expunge && (flags & deleted_flag) != 0))
      *this = {Deployment::gone};
    return change.kind != Change::Kind::find_gone;
  }

  Deployment deployment = Deployment::awaited;
  FlagMask flags = 0;
};

// A UID that someone has heard of.
struct Sighting {
  std::uint64_t letter = 0;
  Moment first = unanswered;
  const Arrival* arrival = nullptr;  // If it is clear which request brought it.
};

class Judge {
 public:
  explicit Judge(const History& history) : history_(history) {
    for (const Arrival& arrival : history.arrivals) arrivals_[arrival.letter].push_back(&arrival);
    for (const Change& change : history.changes) changes_[change.place].push_back(&change);
    for (const History::Listing& listing : history.listings)
      listings_[listing.uid_validity].push_back(&listing);
  }

  Result<void> run() {
    TRY(collect_sightings());
    for (const Arrival& arrival : history_.arrivals) {
      if (is_first(arrival) && arrival.span.is_answered() && !arrival.refused && arrival.place.uid == 0)
        TRY(find_delivery(arrival));
    }
    TRY(check_origins());
    for (const auto& [place, sighting] : sightings_) TRY(check_life(place, sighting));
    return {};
  }

 private:
  Result<void> sight(Place place, std::uint64_t letter, Moment moment) {
    Sighting& sighting = sightings_.try_emplace(place, Sighting{letter}).first->second;
    if (sighting.letter != letter)
      return violation("UID {} is both letter {} and {}", place.uid, sighting.letter, letter);
    sighting.first = std::min(sighting.first, moment);
    return {};
  }

  Result<void> collect_sightings() {
    for (const Arrival& arrival : history_.arrivals) {
      if (arrival.place.uid == 0) continue;
      TRY(sight(arrival.place, arrival.letter, arrival.span.answered));
      if (std::exchange(sightings_[arrival.place].arrival, &arrival) != nullptr)
        return violation("UID {} is given out twice", arrival.place.uid);
    }
    for (const History::Listing& listing : history_.listings) {
      if (is_lasting(listing.mailbox)) lasting_[listing.mailbox] = listing.uid_validity;
      for (const auto& [uid, message] : listing.messages)
        TRY(sight({listing.uid_validity, uid}, message.letter, listing.span.answered));
    }
    return {};
  }

  // Its answer names no UID. But clients remove only what they have seen, so the next listing must show it.
  Result<void> find_delivery(const Arrival& arrival) {
    if (!lasting_.contains(arrival.mailbox)) return {};
    const std::uint32_t validity = lasting_.at(arrival.mailbox);
    for (auto it = sightings_.lower_bound({validity}); it != sightings_.lower_bound({validity + 1}); ++it) {
      if (it->second.letter != arrival.letter || it->second.arrival != nullptr) continue;
      if (arrival.kind == Arrival::Kind::original ||
          arrivals_.at(arrival.letter).back()->kind == arrival.kind)
        it->second.arrival = &arrival;
      return {};
    }
    if (std::ranges::none_of(listings_[validity],
                             [&](const auto* it) { return it->span.asked > arrival.span.answered; }))
      return {};
    return violation("letter {} was acknowledged and is lost", arrival.letter);
  }

  Result<void> check_origins() {
    std::map<std::uint64_t, std::vector<Moment>> unclaimed;
    std::set<const Arrival*> claimed;
    Place last;
    Moment newest_request = 0;
    for (const auto& [place, sighting] : sightings_) {
      if (std::exchange(last, place).uid_validity != place.uid_validity) newest_request = 0;
      if (sighting.arrival == nullptr) unclaimed[sighting.letter].push_back(sighting.first);
      const Span span = sighting.arrival != nullptr ? sighting.arrival->span : Span{};
      if (std::min(span.answered, sighting.first) < newest_request)
        return violation("UID {} is out of order", place.uid);
      newest_request = std::max(newest_request, span.asked);
      claimed.insert(sighting.arrival);
    }
    for (auto& [letter, moments] : unclaimed) {
      std::ranges::sort(moments, std::greater<>());
      for (const Arrival* arrival : arrivals_[letter]) {
        if (arrival->refused || claimed.contains(arrival) || moments.empty() ||
            arrival->span.asked > moments.back())
          continue;
        moments.pop_back();
      }
      // A cleaner replaces a copy that goes from its mailbox before the delivery is complete.
      const bool of_many =
          !arrivals_[letter].empty() && arrivals_[letter].front()->kind == Arrival::Kind::one_of_many;
      if (!moments.empty() && !of_many)
        return violation("letter {} is somewhere that no request has put it", letter);
    }
    return {};
  }

  Result<void> check_life(const Place& place, const Sighting& sighting) {
    using Deployment = Message::Deployment;
    const std::vector<const Arrival*>& arrivals = arrivals_.at(sighting.letter);
    Linearizer<Message> order;
    const Span birth = sighting.arrival != nullptr ? sighting.arrival->span
                                                   : Span{arrivals.front()->span.asked, sighting.first};
    order.add(birth, [](Message& message) {
      return std::exchange(message.deployment, Deployment::present) == Deployment::awaited;
    });
    for (const Change* change : changes_[place]) {
      if (change->span.is_answered() || change->kind != Change::Kind::find_gone)
        order.add(change->span, [change](Message& message) { return message.explains(*change); });
    }
    for (const Arrival* arrival : arrivals) {
      // A COPY that fails takes back what it has made.
      if (sighting.arrival != nullptr || arrival->kind != Arrival::Kind::copy || arrival->span.is_answered())
        continue;
      order.add(arrival->span,
                [](Message& message) { return message.explains({.kind = Change::Kind::take_away}); });
    }
    for (const History::Listing* listing : listings_[place.uid_validity]) {
      const auto next = listing->messages.lower_bound(place.uid);
      order.add(listing->span, [=](const Message& message) {
        if (next == listing->messages.end()) return message.deployment != Deployment::present;
        return message == (next->first == place.uid ? Message{Deployment::present, next->second.flags}
                                                    : Message{Deployment::gone});
      });
    }
    const bool is_copy =
        sighting.arrival != nullptr ? sighting.arrival->kind != Arrival::Kind::original : arrivals.size() > 1;
    for (FlagMask flags = 0; flags < (is_copy ? 1U << flag_names.size() : 1); ++flags) {
      if (order.explains_from({Deployment::awaited, flags})) return {};
    }
    return violation(
        "letter {} as UID {} is lost, back, hidden or has flags that no order of the requests explains",
        sighting.letter, place.uid);
  }

  const History& history_;
  std::map<std::uint64_t, std::vector<const Arrival*>> arrivals_;  // By letter, in the order of asking.
  std::map<Place, std::vector<const Change*>> changes_;
  std::map<std::uint32_t, std::vector<const History::Listing*>> listings_;
  std::map<std::string, std::uint32_t> lasting_;
  std::map<Place, Sighting> sightings_;
};

}  // namespace

Result<void> judge_messages(const History& history) { return Judge(history).run(); }

}  // namespace restante::scenarios
