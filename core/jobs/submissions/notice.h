#pragma once

#include "core/jobs/notice.h"
#include "core/jobs/submissions/options.h"
#include "core/jobs/submissions/submission_store.h"

namespace restante::jobs::submissions {

// For one that was seen to owe a notice: tells its user what became of the mail, and hands the mail back.
Result<void> tell_user(SubmissionStore& submission_store, const Options& options, const PostNotice& post,
                       const Submission& seen);

}  // namespace restante::jobs::submissions
