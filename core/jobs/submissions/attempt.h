#pragma once

#include "core/jobs/submissions/options.h"
#include "core/jobs/submissions/submission_store.h"

// An attempt writes the record three times: it claims a pending one, notes the hand-over just before the
// line that ends the message, and settles it. The last two need the claim to be still its own. Once the
// hand-over is noted, only that attempt can make the record pending again, and only if it kept the line back
// or heard the relay refuse the mail. So the relay takes the mail at most once.
namespace restante::jobs::submissions {

// For one that was seen pending. If the fiber is cancelled before the hand-over, the attempt does not count.
Result<void> attempt(SubmissionStore& submission_store, const Options& options, const Submission& seen);

// For one that was seen sending for too long: it is tried again, or ends as unknown after a hand-over.
Result<void> give_up_on_attempt(SubmissionStore& submission_store, const Options& options,
                                const Submission& seen);

}  // namespace restante::jobs::submissions
