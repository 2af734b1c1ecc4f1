#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/clock.h"

namespace restante::jobs::learning {

// No value here bears on safety, and servers of one store may differ in them.
struct Options {
  bool teaches() const { return !spam_program.empty() || !ham_program.empty(); }
  bool is_enabled() const { return teaches() || !programs.empty(); }

  // A program and its arguments, in which "{account}" stands for the account's name. Without one, that lesson
  // is not queued.
  std::vector<std::string> spam_program;
  std::vector<std::string> ham_program;
  std::map<std::string, std::vector<std::string>> programs;  // That the site's scripts can pipe to, by name.
  // These names count as well as the special uses Junk and Trash.
  std::vector<std::string> junk_mailboxes{"Junk"};
  std::vector<std::string> trash_mailboxes{"Trash"};

  std::uint64_t message_bytes = 16U << 20;  // A larger message teaches nothing.
  std::uint32_t messages_per_move = 500;    // Of a larger move, those with the highest UIDs teach.
  std::uint32_t jobs_per_account = 10'000;  // Dead ones too. A move that would pass this is refused.

  std::size_t concurrency = 4;  // Jobs that run at once.
  std::uint32_t attempts = 12;  // Then a job is dead.
  Duration timeout = 1min;      // For one run of the program.
  Duration first_delay = 30s;   // After a failure. It doubles,
  Duration longest_delay = 6h;  // up to this.
  Duration hold = 10min;        // After this, a move that has not ended is taken for a dead server's.
  Duration poll = 30s;          // How long a lost alarm can delay a job.
};

}  // namespace restante::jobs::learning
