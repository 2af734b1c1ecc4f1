#pragma once

#include <functional>

#include "core/jobs/job.h"
#include "core/jobs/options.h"
#include "core/jobs/retention.h"
#include "core/mail/object_owner.h"
#include "core/search/service.h"

namespace restante::jobs {

// What a job works with.
struct JobContext {
  mail::Context& context;
  search::Service& search;
  mail::ObjectOwners object_owners;
  std::function<Result<bool>(const std::string& name)> has_other_source;  // As in repair::ScrubOptions.
  Retention retention;
};

// Runs `body` with a JobContext on a Context of its own, whose locks then keep this server's sessions out
// too.
using WithJobContext =
    std::function<Result<void>(const std::function<Result<void>(const JobContext&)>& body)>;

// Makes the checkpoint durable. Fails once the job is another runner's, or is to stop.
using Save = std::function<Result<void>(const Checkpoint&)>;

// Carries out the plan from `checkpoint` on, which it advances. Any part is safe to do twice, also side by
// side.
//   Errc::conflict  The plan has drifted, and nothing was changed.
Result<void> carry_out(const JobContext& job_context, const Options& options, const Plan& plan,
                       Checkpoint& checkpoint, const Save& save);

}  // namespace restante::jobs
