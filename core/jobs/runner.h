#pragma once

#include "core/jobs/board.h"
#include "core/jobs/work.h"

namespace restante::jobs {

// Takes the jobs that are due, expires old ones and posts the scheduled scrub, until the fiber is cancelled.
// It lists no pool.
void run_jobs(mail::Context& context, const Options& options, const WithWorkshop& with_workshop);

// Returns the job once it has ended, and runs it here whenever nobody else does. Errc::conflict if it has not
// been applied.
Result<Job> see_through(Board& board, const WithWorkshop& with_workshop, const std::string& id,
                        const std::function<void(const Job&)>& show);

}  // namespace restante::jobs
