#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/mail/history/event.h"
#include "core/undo/message_filter.h"

namespace restante::undo {

// Which removals are to be undone. Each condition that is given must hold.
struct Request {
  bool covers(WallTime time, const mail::Actor& by) const {
    return time >= since && time < before && (session.empty() || by.session == session);
  }

  WallTime since = WallTime::min();
  WallTime before = WallTime::max();
  std::string session;
  std::string mailbox;  // With those under it.
  MessageFilter filter;

  bool reverses_moves = false;  // And renames.
  bool makes_copies = false;  // Brings a message back to each mailbox that lacks it, although another has it.
  bool is_dry_run = false;
  mail::Actor actor;  // Who asks.
};

// What an undo has done, or would do.
struct Outcome {
  struct Mailbox {
    bool is_made_anew = false;
    mail::Usage restored;
    std::uint64_t moved_back = 0;
    std::uint64_t still_there = 0;  // Somewhere in the account.
  };

  std::map<std::string, Mailbox> mailboxes;                  // By name.
  std::vector<std::pair<std::string, std::string>> renames;  // From and to.
  std::vector<std::string> shortfalls;                       // What was asked for and cannot be done.
};

}  // namespace restante::undo
