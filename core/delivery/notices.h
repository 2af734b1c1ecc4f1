#pragma once

#include "core/jobs/notice.h"
#include "core/mail/context.h"

namespace restante::delivery {

// A jobs::PostNotice, also for an account that is over quota. Rivals and repeats add no second copy, unless
// the user removes the first from the INBOX before its sender has cleared the debt.
Result<void> post_notice(mail::Context& context, const jobs::Notice& notice);

}  // namespace restante::delivery
