#pragma once

#include "core/jobs/learning/options.h"
#include "core/mail/write/copy.h"

namespace restante::jobs::learning {

// Copies or moves these messages, as mail::copy_messages() and mail::move_messages() do: durably on success.
using Transfer = std::function<Result<mail::Copies>(const mail::UidSet&)>;

// Runs `transfer` for those of `uids` that exist, and queues what that teaches. On success the jobs are as
// durable as the copies. If the jobs cannot be written, it fails without running `transfer`: with
// Errc::too_large if the account has too many. With no program configured it only calls `transfer`.
Result<mail::Copies> transfer_and_teach(mail::Context& context, const Options& options,
                                        const mail::MailboxRef& from, const mail::UidSet& uids,
                                        const mail::MailboxRef& to, const Transfer& transfer);

}  // namespace restante::jobs::learning
