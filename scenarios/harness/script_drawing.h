#pragma once

#include "scenarios/harness/script.h"

namespace restante::scenarios {

// Each is a function of its arguments.
Script draw_deliveries(Backend backend, std::uint64_t seed);  // Mail only arrives, and gets flags.
Script draw_everything(Backend backend, std::uint64_t seed);  // 200 operations of all kinds, on 3 servers.
Script draw_contention(Backend backend, std::uint64_t seed);  // One hot mailbox under constant cleaners.
Script draw_short(Backend backend, std::uint64_t seed);       // One of those below, with a crash or two.

// One operation of each kind, after the few that it needs.
std::vector<std::vector<Step>> short_workloads();

struct Crash {
  Step::Action action = Step::Action::kill;
  std::uint64_t step = 0;
  std::string recovery;  // "restart" or "command" for a second crash there, or empty.
  std::uint64_t recovery_step = 0;
  bool in_writes = false;  // Only the steps count that write.
};

// The workload's last operation is cut short by `crash`, and a scrub follows.
Script crashing(Backend backend, const std::vector<Step>& workload, const Crash& crash);

// Operations that all touch the same two messages, or the mailboxes that they are in or go to.
std::vector<Step> rival_operations();
// On RADOS, `first` is held up after `step` steps while `second` runs on another server, from start to end.
Script racing(const Step& first, std::uint64_t step, const Step& second);

}  // namespace restante::scenarios
