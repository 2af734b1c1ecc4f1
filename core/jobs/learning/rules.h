#pragma once

#include "core/jobs/learning/job.h"
#include "core/jobs/learning/options.h"
#include "core/mail/account/account_records.h"

// What the options mean for a move, and for a job.
namespace restante::jobs::learning {

// Nothing if the move teaches nothing, or if there is no program for its lesson.
std::optional<Lesson> lesson_of(const Options& options, const mail::MailboxEntry& from,
                                const mail::MailboxEntry& to);

// Empty if there is no program for the job. Errc::invalid if the program would take the name for more than a
// name.
Result<std::vector<std::string>> command_for(const Options& options, const Job& job,
                                             std::string_view account_name);

Duration delay_after(const Options& options, std::uint32_t failures);

}  // namespace restante::jobs::learning
