#pragma once

#include <map>
#include <set>

#include "core/mail/context.h"
#include "core/repair/report.h"
#include "core/search/options.h"
#include "io/wait_queue.h"

namespace restante::server {

// Mends an account, or the directory, as soon as a session or a delivery has met damage there. So mail waits
// for the MTA's next try, and not for the nightly scrub. Filing the orphans is left to that scrub, since it
// lists the data pool.
class SelfRepair : Pinned {
 public:
  SelfRepair(mail::Context& context, const search::Options& search);  // Borrows both.
  ~SelfRepair() { context_.damage_listener() = nullptr; }

  void run();  // Until the fiber is cancelled.

 private:
  using Place = std::optional<mail::AccountId>;

  Result<void> mend(const Place& place, repair::Report& report);

  mail::Context& context_;
  const search::Options& search_;
  std::set<Place> wanted_;
  std::map<Place, Instant> resting_;  // Until then, a place is not looked at again.
  WaitQueue noted_;
};

}  // namespace restante::server
