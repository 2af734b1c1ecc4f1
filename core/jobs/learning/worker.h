#pragma once

#include "core/jobs/learning/options.h"
#include "core/mail/context.h"

namespace restante::jobs::learning {

// Hands the due jobs to their programs, one at a time, until the fiber is cancelled. Any number of loops may
// run it. With no program configured it returns at once.
void work(mail::Context& context, const Options& options);

}  // namespace restante::jobs::learning
