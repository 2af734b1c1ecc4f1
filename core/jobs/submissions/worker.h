#pragma once

#include "core/jobs/notice.h"
#include "core/jobs/submissions/options.h"
#include "core/mail/context.h"

namespace restante::jobs::submissions {

// Sends what is due until the fiber is cancelled; returns at once if there is no relay. Once cancelled, it
// waits only for the answers to messages that the relay has in full.
void work(mail::Context& context, const Options& options, const PostNotice& post);

}  // namespace restante::jobs::submissions
