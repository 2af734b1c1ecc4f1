#include "core/jobs/submissions/submission.h"

#include <algorithm>

namespace restante::jobs::submissions {

void Submission::end(State outcome, WallTime now, Duration retention) {
  state = outcome;
  due = ended = now;
  // An MTA that tries a delivery again must find what a script has sent for it.
  expires =
      now + (purpose == Purpose::users_own ? retention : std::max<Duration>(retention, scripts_retention));
  const bool matters =
      purpose == Purpose::only_copy || (purpose == Purpose::users_own && outcome != State::cancelled);
  owes_notice = matters && std::ranges::any_of(recipients, [](const Recipient& it) {
                  return it.outcome != Recipient::Outcome::accepted;
                });
}

std::string_view name_of(State state) {
  constexpr std::array names{"draft",  "pending", "sending",   "sent",
                             "failed", "unknown", "cancelled", "discarded"};
  return std::to_underlying(state) < names.size() ? names.at(std::to_underlying(state)) : "?";
}

std::string_view name_of(Recipient::Outcome outcome) {
  constexpr std::array names{"unsent", "accepted", "refused", "unknown"};
  return std::to_underlying(outcome) < names.size() ? names.at(std::to_underlying(outcome)) : "?";
}

}  // namespace restante::jobs::submissions
