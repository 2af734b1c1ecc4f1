#pragma once

#include <string>

#include "core/jobs/job_store.h"
#include "core/jobs/work.h"

namespace restante::jobs {

// Runs the job here, from its checkpoint, if it needs a runner. A failure that may pass leaves it for another
// attempt, and so does cancelling the fiber. Errc::busy while another runs it.
Result<void> attempt(JobStore& job_store, const WithJobContext& with_job_context, const std::string& id);

}  // namespace restante::jobs
