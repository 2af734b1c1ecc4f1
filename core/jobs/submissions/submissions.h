#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/jobs/submissions/options.h"
#include "core/jobs/submissions/submission.h"
#include "core/mail/account/directory.h"

// Mail that waits for its time, and then goes to the relay at most once. Answers are settled.
namespace restante::jobs::submissions {

inline constexpr Duration longest_hold = 24h * 366;

using Visitor = std::function<void(const Submission&)>;

// A time in the past means now. The lines of `message` end in CRLF.
//   Errc::invalid, too_large  The mail or the time is at fault.
//   Errc::over_quota          The account has too many submissions.
//   Errc::no_account          The account is being purged.
//   Errc::outcome_unknown     It may be sent; the error names its id. After any other error it never is.
Result<Submission> submit(mail::Context& context, const Options& options, const mail::User& user,
                          const Envelope& envelope, std::string_view message, WallTime hold_until);

// The writes of submit(), without its checks. The new submission is like `model`, which is pending or has
// ended, but has that id and a copy of its own.
Result<Submission> add_submission(mail::Context& context, const Options& options, const Submission& model,
                                  std::string_view message, const mail::BlobId& id);

// submit() in two steps, for a writer that has other things to make durable between them, and with one chunk
// of the message in memory. A draft is never sent unless it is released, and lasts for Options::draft_grace.
Result<mail::BlobId> draft_submission(mail::Context& context, const Options& options, const mail::User& user,
                                      const Envelope& envelope, const mail::ByteSource& message,
                                      Purpose purpose);
// Anyone can, and more than once. False if it is gone. Then it has never been released, or has ended a week
// ago.
Result<bool> release_draft(mail::Context& context, const mail::BlobId& id);
Result<void> withdraw_draft(mail::Context& context, const mail::BlobId& id);  // Fine if it has been released.

// After a success it is never sent. Fine if it is cancelled already. Errc::conflict while it is being sent
// and after any other end; Errc::not_found.
Result<Submission> cancel(mail::Context& context, const Options& options, const std::string& id);

// Errc::not_found if it is not, and will never be, made. Errc::busy while that is open.
Result<Submission> show(mail::Context& context, const std::string& id);

// In the order of their ids. The first goes by hints, so after a crash it can miss one until that is due.
Result<void> list(mail::Context& context, const Visitor& visit);
Result<void> list(mail::Context& context, const mail::AccountId& account, const Visitor& visit);

// Lists the pool. Gives each record its hint and its queue entry again, and drops what is of no more use.
Result<void> rebuild(mail::Context& context);

}  // namespace restante::jobs::submissions
