#pragma once

#include <string>

#include "core/jobs/board.h"
#include "core/jobs/work.h"

namespace restante::jobs {

// Runs the job here, from its checkpoint, if it needs a runner. A failure that may pass leaves it for another
// attempt, and so does cancelling the fiber. Errc::busy while another runs it.
Result<void> attempt(Board& board, const WithWorkshop& with_workshop, const std::string& id);

}  // namespace restante::jobs
