#include <bitset>

#include "scenarios/checks/linearizability.h"
#include "scenarios/harness/script.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Arrival = History::Arrival;
using Change = History::Change;

bool is_first(const Arrival& arrival) { return arrival.kind < Arrival::Kind::copy; }

enum class Life : std::uint8_t { awaited, present, gone };
using FlagMasks = std::bitset<1U << flag_names.size()>;  // A set of them.

struct Message {
  auto operator<=>(const Message&) const = default;

  bool explains(const Change& change) {
    if (life != Life::present) return life == Life::gone;
    if (change.expected.value_or(flags) != flags) return false;
    if (change.kind == Change::Kind::set_flags) flags |= change.flags;
    if (change.kind == Change::Kind::clear_flags) flags &= ~change.flags;
    if (change.kind == Change::Kind::take_away ||
        (change.kind == Change::Kind::expunge && (flags & deleted_flag) != 0))
      *this = {Life::gone};
    return change.kind != Change::Kind::find_gone;
  }

  Life life = Life::awaited;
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
    for (const Arrival& arrival : history.arrivals) {
      arrivals_[arrival.letter].push_back(&arrival);
      if (arrival.place.uid != 0 && !is_first(arrival)) copies_[arrival.source].push_back(&arrival);
    }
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
    for (const auto& [place, sighting] : sightings_) TRY(first_flags(place));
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
    if (std::ranges::none_of(listings_[validity], [&](const auto* it) {
          return it->is_whole() && it->span.asked > arrival.span.answered;
        }))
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
      std::ranges::sort(moments);
      // Each request explains the first sighting after it, which leaves the later ones to later requests.
      for (const Arrival* arrival : arrivals_[letter]) {
        const auto explained = std::ranges::lower_bound(moments, arrival->span.asked);
        if (!arrival->refused && !claimed.contains(arrival) && explained != moments.end())
          moments.erase(explained);
      }
      if (moments.size() > replacements_of(letter))
        return violation("letter {} is somewhere that no request has put it", letter);
    }
    return {};
  }

  // A delivery into several mailboxes replaces each copy that goes from its mailbox before it is complete.
  std::size_t replacements_of(std::uint64_t letter) {
    if (arrivals_[letter].empty() || arrivals_[letter].front()->kind != Arrival::Kind::one_of_many) return 0;
    const Moment end = history_.end_of(*arrivals_[letter].front());
    return static_cast<std::size_t>(std::ranges::count_if(sightings_, [&](const auto& it) {
      return it.second.letter == letter && std::ranges::any_of(changes_[it.first], [&](const Change* change) {
               return change->removes() && change->span.asked < end;
             });
    }));
  }

  // Those with which the message may have come into its place, as far as the requests that may have brought
  // it tell.
  FlagMasks possible_flags(const Sighting& sighting) {
    if (sighting.arrival != nullptr && !is_first(*sighting.arrival))
      return FlagMasks().set();  // Its source is asked.
    const bool is_copy = sighting.arrival != nullptr ? sighting.arrival->kind != Arrival::Kind::original
                                                     : arrivals_.at(sighting.letter).size() > 1;
    if (!is_copy) return FlagMasks().set(0);
    FlagMask set_before = 0;
    for (const auto& [place, other] : sightings_) {
      if (other.letter != sighting.letter) continue;
      for (const Change* change : changes_[place]) {
        if (change->kind == Change::Kind::set_flags && change->span.asked < sighting.first)
          set_before |= change->flags;
      }
    }
    FlagMasks possible;
    for (FlagMask flags = 0; flags < possible.size(); ++flags) possible[flags] = (flags & ~set_before) == 0;
    return possible;
  }

  void add_birth(Linearizer<Message>& order, const Sighting& sighting) {
    const std::vector<const Arrival*>& arrivals = arrivals_.at(sighting.letter);
    Span birth{arrivals.front()->span.asked};
    // A cleaner that has set out to replace a copy may finish after the delivery has been answered.
    Moment last_end = replacements_of(sighting.letter) > 0 ? history_.repaired : 0;
    for (const Arrival* arrival : arrivals) last_end = std::max(last_end, history_.end_of(*arrival));
    birth.answered = std::min(sighting.first, last_end);
    order.add(sighting.arrival != nullptr ? sighting.arrival->span : birth,
              [](Message& message) { return std::exchange(message.life, Life::present) == Life::awaited; });
    for (const Arrival* arrival : arrivals) {
      // A COPY that fails takes back what it has made.
      if (sighting.arrival != nullptr || arrival->kind != Arrival::Kind::copy || arrival->span.is_answered())
        continue;
      order.add(
          arrival->span, [](Message& message) { return message.explains({.kind = Change::Kind::take_away}); },
          history_.settled);
    }
  }

  static void add_listing(Linearizer<Message>& order, const History::Listing& listing, std::uint32_t uid) {
    if (uid < listing.first || uid > listing.last) return;
    const auto next = listing.messages.lower_bound(uid);
    if (next == listing.messages.end())
      return order.add(listing.span, [](const Message& it) { return it.life != Life::present; });
    if (next->first != uid)
      return order.add(listing.span, [](const Message& it) { return it.life == Life::gone; });
    const auto fits = [listed = next->second](const Message& it) {
      return it.life == Life::present && ((it.flags ^ listed.flags) & ~listed.unknown) == 0;
    };
    if (!listing.is_cached) return order.add(listing.span, fits);
    order.add(listing.span, [](const Message& it) { return it.life == Life::present; });
    order.add(listing.span, [fits](const Message& it) { return fits(it) || it.life == Life::gone; });
  }

  // Those with which the whole life of the message can be explained, and the lives of its copies.
  Result<FlagMasks> first_flags(const Place& place) {
    if (first_flags_.contains(place)) return first_flags_.at(place);
    const std::span<const History::Listing* const> listings = listings_[place.uid_validity];
    if (const FlagMasks fitting = TRY(first_flags(place, listings)); fitting.any())
      return first_flags_[place] = fitting;
    std::size_t heard = 0;
    while (TRY(first_flags(place, listings.first(heard))).any()) ++heard;
    const History::Listing* last = heard > 0 ? listings[heard - 1] : nullptr;
    return violation(
        "letter {} as UID {} is lost, back, hidden or has flags that no order of the requests explains{}",
        sightings_.at(place).letter, place.uid,
        last == nullptr ? ""
                        : fmt::format(" [first in {}'s view of {} at {:.6f}]", last->client, last->mailbox,
                                      std::chrono::duration<double>(last->time).count()));
  }

  Result<FlagMasks> first_flags(const Place& place, std::span<const History::Listing* const> listings) {
    const Sighting& sighting = sightings_.at(place);
    Linearizer<Message> order;
    add_birth(order, sighting);
    for (const Change* change : changes_[place]) {
      if (change->span.is_answered() || change->kind != Change::Kind::find_gone)
        order.add(
            change->span, [change](Message& message) { return message.explains(*change); },
            history_.end_of(*change));
    }
    const Moment first_asked =
        (sighting.arrival != nullptr ? sighting.arrival : arrivals_.at(sighting.letter).front())->span.asked;
    for (const History::Listing* listing : listings) {
      const bool is_too_early = listing->span.answered < first_asked &&
                                listing->messages.lower_bound(place.uid) == listing->messages.end();
      if (!is_too_early) add_listing(order, *listing, place.uid);
    }
    for (const Arrival* copy : copies_[place]) {
      const FlagMasks taken_along = TRY(first_flags(copy->place));
      order.add(copy->span, [taken_along](const Message& it) {
        return it.life == Life::present && taken_along[it.flags];
      });
    }
    FlagMasks fitting = possible_flags(sighting);
    for (FlagMask flags = 0; flags < fitting.size(); ++flags)
      fitting[flags] = fitting[flags] && order.explains_from({Life::awaited, flags});
    return fitting;
  }

  const History& history_;
  std::map<std::uint64_t, std::vector<const Arrival*>> arrivals_;  // By letter, in the order of asking.
  std::map<Place, std::vector<const Change*>> changes_;
  std::map<std::uint32_t, std::vector<const History::Listing*>> listings_;
  std::map<std::string, std::uint32_t> lasting_;
  std::map<Place, Sighting> sightings_;
  std::map<Place, std::vector<const Arrival*>> copies_;  // By their source.
  std::map<Place, FlagMasks> first_flags_;
};

}  // namespace

Result<void> judge_messages(const History& history) { return Judge(history).run(); }

}  // namespace restante::scenarios
