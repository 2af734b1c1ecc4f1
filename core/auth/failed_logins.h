#pragma once

#include <deque>
#include <map>

#include "core/mail/context.h"
#include "io/shared_counts.h"
#include "io/thread_lock.h"

namespace restante::auth {

// The failed logins that a process knows of, on all its loops.
//
// Servers on Ceph tell each other. Each keeps its newest events under its own key of one object, and a login
// first reads that object, once a second at most. So an idle server costs nothing, and a flood little. The
// object has no guards: an event that is lost costs a guesser's delay, and no more.
class FailedLogins : Pinned {
 public:
  // A counter, of an origin or of a name from there.
  struct Key {
    static auto fields(auto& self) { return std::tie(self.digest, self.free_failures); }
    std::string digest;
    std::uint64_t free_failures = 0;
  };

  Instant last_turn(const Key& key);  // That has been given out.
  Instant next_turn(const Key& key);
  Instant count_failure(mail::Context& context, const Key& key);  // Returns its turn.
  void forgive(mail::Context& context, const Key& key);
  void hear_from_others(mail::Context& context);  // May suspend, but not for long.

 private:
  struct Event {
    static auto fields(auto& self) { return std::tie(self.key, self.forgives, self.time); }
    Key key;
    bool forgives = false;
    WallTime time;
  };
  struct Events {
    static constexpr codec::Format format{"failed logins", 1};
    static auto fields(auto& self) { return std::tie(self.total, self.newest); }
    std::uint64_t total = 0;
    std::deque<Event> newest;
  };

  void tell_others(mail::Context& context, Event event);
  Result<void> publish(mail::Context& context);
  void read_others(mail::Context& context);
  void replay(const mail::Context& context, const Event& event);

  SharedCounts counts_{100'000};
  ThreadLock lock_;  // Over the rest.
  std::string own_key_;
  Events own_;
  std::map<std::string, std::uint64_t> heard_;  // Each other's total.
  std::vector<std::string> outdated_;           // Keys to erase.
  Instant next_reading_;
};

}  // namespace restante::auth
