#pragma once

#include <string>

#include "core/mail/context.h"

namespace restante::jobs {

// Wakes the workers of one queue, on every server, when something is due sooner than they know.
class Alarm : Pinned {
 public:
  // It can get lost, so workers also poll.
  static void ring(mail::Context& context, const std::string& queue);

  Alarm(mail::Context& context, const std::string& queue);
  // Until it has been rung since the last call, or `longest` has passed. Fails only with Errc::cancelled.
  Result<void> wait(Duration longest);

 private:
  mail::Context& context_;
  ObjectId object_;
  std::optional<coord::WatchHub::Follower> follower_;
};

}  // namespace restante::jobs
