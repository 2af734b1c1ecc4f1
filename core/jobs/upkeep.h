#pragma once

#include "core/jobs/work.h"

namespace restante::jobs {

// For the kinds whose plan names no mail, on one account or as a batch over all. See carry_out().
Result<void> keep_up(const JobContext& job_context, const Options& options, const Plan& plan,
                     Checkpoint& checkpoint, const Save& save);

}  // namespace restante::jobs
