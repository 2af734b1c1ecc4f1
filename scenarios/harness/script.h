#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <vector>

#include "scenarios/harness/setup.h"
#include "sim/world.h"

namespace restante::scenarios {

// How a mail program goes about a step. They make a mask.
enum Habit : std::uint16_t {
  qresync = 1,  // These two last as long as its connection.
  notify = 2,
  by_number = 4,  // Not by UID.
  silent = 8,
  if_unchanged = 16,  // A STORE of one message, with UNCHANGEDSINCE. It needs `qresync`.
  checks = 32,        // Afterwards it asks for news, and its cache is judged.
  leaves = 64,        // Afterwards it hangs up at once.
  roams = 128,        // Like a load balancer, it passes over the servers that are known to be out of service.
  follows = 256,      // Its wait begins when another client begins a step. If none does, it is left out.
};

// As a step's mailbox: one that is believed to have mail, or to exist if mail is to go there.
inline constexpr const char* any_mailbox = "*";

// What one client does next. It names no UID, so it still makes sense when the steps around it are dropped,
// or the code changes.
struct Step {
  enum class Action : std::uint8_t {
    // Through a server.
    deliver,  // Over LMTP, to `user` and to those in the mask `pick`.
    append,   // To `box`.
    fetch,    // All of `box`.
    watch,    // Idles in `box` for `amount` milliseconds, and has its cache judged.
    // The next five act on the `letters` in `box`, or else on its newest messages by the mask `pick`.
    set_flags,  // `amount` is a mask of flags.
    clear_flags,
    expunge,  // With `amount`, it first sets \Deleted.
    copy,     // Into `to`.
    move,
    create,  // The mailbox `box`.
    rename,
    remove,
    list,
    // As a command on that server's host.
    deliver_many,  // Into the lasting mailboxes in the mask `pick`.
    follow_log,
    clean,  // Resolves one intent, however young, by `pick`.
    scrub,  // With repair and a grace of `amount` seconds; with `pick`, also of the chunk files.
    dry_scrub,
    sweep,
    purge,
    // Faults, after `pick` more steps of the process that `box` names: the "server" or a command that is
    // running, the server's next "restart", the next "command", or whichever gives the next "answer". Those
    // that last do so for `amount` milliseconds.
    kill,
    power_cut,
    terminate,
    pause,
    clock_ahead,
    clock_back,
    fill_storage,
    mute,  // The two halves of a partition.
    deafen,
    // The entries of a sim::Itinerary, named by `box`. That of a reseed is `amount`.
    step,
    fault,
    phase,
    reseed,
  };

  bool operator==(const Step&) const = default;
  bool is_fault() const { return action >= Action::kill && action < Action::step; }
  bool has(Habit habit) const { return (habits & habit) != 0; }
  bool can_go() const { return action < Action::phase; }   // When its script is shrunk.
  bool is_work() const { return action <= Action::step; }  // And not left to chance.
  std::string_view verb() const;
  std::string text() const;

  Action action = Action::deliver;
  std::string box;
  std::string to;
  std::uint64_t pick = 0;
  std::uint64_t amount = 0;
  std::uint64_t client = 0;  // Each takes its steps in order, beside the others.
  std::uint64_t server = 0;
  std::uint64_t user = 0;
  std::uint64_t wait = 0;  // Microseconds, before it.
  std::uint64_t at = 0;    // Or else its time, in microseconds of the run.
  std::uint64_t habits = 0;
  std::uint64_t in_writes = 0;      // If 1, a fault's `pick` counts only the steps that write.
  std::set<std::uint64_t> letters;  // For a step that sends one, its number.
};

// Every user has these, and no step renames or removes them.
inline constexpr std::array lasting_mailboxes = {"INBOX", "A", "B"};
inline bool is_lasting(const std::string& mailbox) {
  return std::ranges::count(lasting_mailboxes, mailbox) > 0;
}

// A workload with its faults, which decides a run.
struct Script {
  // Errc::invalid, with the line.
  static Result<Script> parse(std::string_view text);
  std::string text() const;
  std::size_t length() const;  // Its steps and faults.

  sim::Itinerary itinerary() const;
  void add(const sim::Itinerary& travelled);  // Makes the script complete.

  std::string
      scenario;  // If that directs the run, the settings do not count, and the steps are an itinerary.
  Setup setup;
  sim::FaultOdds odds;
  std::uint64_t users = 1;
  std::uint64_t quota = 0;  // In messages, for the first user.
  std::uint64_t calm = 0;   // If 1, nothing is cut short, so a repair must find nothing to do.
  std::uint64_t seed = 0;
  std::uint64_t complete_until = 0;  // See sim::Itinerary.
  std::vector<Step> steps;
};

}  // namespace restante::scenarios
