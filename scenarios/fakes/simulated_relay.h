#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "core/wire/connection.h"
#include "sim/process.h"

namespace restante::scenarios {

// An SMTP server. With `mood_odds`, one time in so many it dawdles, refuses or hangs up.
class SimulatedRelay : Pinned {
 public:
  struct Mail {
    std::string sender;
    std::set<std::string> recipients;  // That it has accepted.
    std::string message;
    Duration invited{};  // When it answered DATA.
    bool is_accepted = false;
    bool is_put_off = false;  // Refused, but not for good.
  };
  // Hears of every message that came to its end, before the answer. A failure ends the run.
  using Witness = std::function<Result<void>(const Mail&)>;

  SimulatedRelay(sim::Process& process, std::uint64_t mood_odds, Witness witness)
      : process_(process), mood_odds_(mood_odds), witness_(std::move(witness)) {}

  void serve(Listener& listener);  // Until cancelled.
  void calm_down() { mood_odds_ = 0; }
  bool has_refused_for_good(const std::string& sender) const { return refused_.contains(sender); }

 private:
  Result<void> converse(wire::Connection& client);
  Result<void> take_message(wire::Connection& client, Mail mail);
  Result<const char*> draw_reply(const Mail& mail, const char* success);
  bool is_moody() { return process_.world().chance().one_in(mood_odds_); }

  sim::Process& process_;
  std::uint64_t mood_odds_;
  Witness witness_;
  std::set<std::string> refused_;
};

}  // namespace restante::scenarios
