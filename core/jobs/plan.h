#pragma once

#include "core/jobs/job.h"
#include "core/mail/context.h"

namespace restante::jobs {

// In its mailbox, as of `time`.
bool has_stayed_for(const mail::Message& message, Duration age, WallTime time);

// With the names as the store spells them. Errc::invalid, saying why, for a request that makes no sense.
Result<Request> canonical(Request request);

// Changes nothing. Errc::not_found if there is no such user or mailbox.
Result<Plan> make_plan(mail::Context& context, const Request& request);

// Errc::conflict, saying why, unless the plan would name exactly the same now.
Result<void> check_plan(mail::Context& context, const Plan& plan);

}  // namespace restante::jobs
