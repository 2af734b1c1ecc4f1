#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "scenarios/harness/setup.h"
#include "sim/world.h"

namespace restante::scenarios {

// What one client does next. It names no UID and no moment, so it still makes sense when the steps around it
// are dropped, or the code changes.
struct Step {
  enum class Action : std::uint8_t {
    // Through a server.
    deliver,    // Over LMTP, to `user` and to those in the mask `pick`.
    append,     // To `box`.
    fetch,      // All of `box`.
    watch,      // Keeps a view of `box`, and idles for `amount` milliseconds. `pick` is a Watcher::Habit.
    set_flags,  // `amount` is a mask of flags. This and the next four act on messages of `box`, by the mask
                // `pick`.
    clear_flags,
    expunge,
    copy,  // Into `to`.
    move,
    create,  // The mailbox `box`.
    rename,
    remove,
    list,
    // As a command on that server's host.
    deliver_many,  // Into the lasting mailboxes in the mask `pick`.
    follow_log,
    scrub,  // With repair and a grace of `amount` seconds; with `pick`, also of the chunk files.
    dry_scrub,
    sweep,
    purge,
    // Faults, after `pick` more steps of the process that `box` names: the "server", its next "restart", or
    // the next "command". Those that last do so for `amount` milliseconds.
    kill,
    power_cut,
    terminate,
    pause,
    clock_ahead,
    clock_back,
    fill_storage,
    mute,  // The two halves of a partition.
    deafen,
  };

  bool operator==(const Step&) const = default;
  bool is_fault() const { return action >= Action::kill; }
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
};

// Every user has these, and no step renames or removes them.
inline constexpr std::array lasting_mailboxes = {"INBOX", "A", "B"};
inline bool is_lasting(const std::string& mailbox) {
  return std::ranges::count(lasting_mailboxes, mailbox) > 0;
}

// A workload with its faults. A run is a function of the script and of a seed for the schedule.
struct Script {
  // Errc::invalid, with the line.
  static Result<Script> parse(std::string_view text);
  std::string text() const;

  Setup setup;
  sim::FaultOdds odds;
  std::uint64_t users = 1;
  std::uint64_t quota = 0;  // In messages, for the first user.
  std::uint64_t seed = 0;
  std::vector<Step> steps;
};

}  // namespace restante::scenarios
