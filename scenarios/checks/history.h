#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/clock.h"
#include "io/result.h"

// What the clients of one user asked for and were told. The judges know nothing of how the store works: they
// ask only whether some order of the requests explains the answers. A request without an answer may count as
// done at any time until the servers have settled, or never.
namespace restante::scenarios {

using Moment = std::uint64_t;
inline constexpr Moment unanswered = UINT64_MAX;

struct Span {
  bool is_answered() const { return answered != unanswered; }

  Moment asked = 0;
  Moment answered = unanswered;
};

struct Place {
  auto operator<=>(const Place&) const = default;

  std::uint32_t uid_validity = 0;
  std::uint32_t uid = 0;
};

using FlagMask = std::uint64_t;
inline constexpr std::array flag_names = {"\\Deleted", "\\Seen", "$Keyword"};
inline constexpr FlagMask deleted_flag = 1;

struct History {
  struct NameRequest {
    enum class Kind : std::uint8_t { create, rename, remove, look_up, list };
    Span span;
    Kind kind = Kind::list;
    std::string name;
    std::string to;
    bool refused = false;
    std::uint32_t uid_validity = 0;  // That look_up found.
    std::set<std::string> names;     // That list found.
  };

  // One message is to appear in one mailbox.
  struct Arrival {
    enum class Kind : std::uint8_t { original, one_of_many, copy, move };
    Span span;
    Kind kind = Kind::original;
    std::uint64_t letter = 0;
    std::string mailbox;
    bool refused = false;
    Place place;   // If the answer named it.
    Place source;  // Of a copy or a move.
  };

  struct Change {
    enum class Kind : std::uint8_t { set_flags, clear_flags, expunge, take_away, find_gone };
    bool removes() const { return kind == Kind::expunge || kind == Kind::take_away; }

    Span span;
    Kind kind = Kind::expunge;
    Place place;
    FlagMask flags = 0;
    std::optional<FlagMask>
        expected;  // The flags that the message must have had, for a change on a condition.
  };

  struct Listing {
    struct Message {
      std::uint64_t letter = 0;
      FlagMask flags = 0;
      FlagMask unknown = 0;  // The flags of which it says nothing.
    };
    bool is_whole() const { return first == 1 && last == UINT32_MAX && !is_cached; }

    Span span;
    std::string mailbox;
    std::uint32_t uid_validity = 0;
    std::map<std::uint32_t, Message> messages;
    std::uint32_t first = 1;  // It says nothing of the UIDs outside these.
    std::uint32_t last = UINT32_MAX;
    bool is_cached = false;  // Then the last flags of a message that is just being expunged may be missing.
    std::string client;      // These two are for the verdict.
    Duration time{};
  };

  // As if the clients had been cut off at that moment.
  void forget_from(Moment moment);

  // By when a request has taken effect, if it ever does.
  Moment end_of(Span span) const { return span.is_answered() ? span.answered : settled; }
  // A cleaner can still complete a move, or a delivery into several mailboxes.
  Moment end_of(const Arrival& it) const {
    return it.span.is_answered() || it.kind != Arrival::Kind::one_of_many ? end_of(it.span) : repaired;
  }
  Moment end_of(const Change& it) const {
    return it.span.is_answered() || it.kind != Change::Kind::take_away ? end_of(it.span) : repaired;
  }

  Moment settled = unanswered;  // Every server has died once more, and every late write has landed.
  Moment repaired = unanswered;
  std::deque<NameRequest> name_requests;
  std::deque<Arrival> arrivals;
  std::deque<Change> changes;
  std::deque<Listing> listings;
};

// Mailboxes come, go and change names as asked, and no UIDVALIDITY is used twice.
Result<void> judge_names(const History& history);
// Each message appears, changes and goes as asked, under one UID, and UIDs rise.
Result<void> judge_messages(const History& history);
// The listings from `at_rest` on show every mailbox once, after repair. They hold each letter as often as
// they should: in particular, one that was only moved is in exactly one.
Result<void> judge_totals(const History& history, Moment at_rest);

}  // namespace restante::scenarios
