#pragma once

#include "core/jobs/job_store.h"
#include "core/jobs/work.h"

namespace restante::jobs {

// Takes the jobs that are due, expires old ones and posts the scheduled ones, until the fiber is cancelled.
// It lists no pool.
void run_jobs(mail::Context& context, const Options& options, const WithJobContext& with_job_context);

// Returns the job once it has ended, and runs it here whenever nobody else does. Errc::conflict if it has not
// been applied.
Result<Job> see_through(JobStore& job_store, const WithJobContext& with_job_context, const std::string& id,
                        const std::function<void(const Job&)>& show);

}  // namespace restante::jobs
