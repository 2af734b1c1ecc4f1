#pragma once

#include "core/mail/account/directory.h"
#include "core/mail/object_owner.h"
#include "core/repair/report.h"

namespace restante::repair {

struct ScrubOptions {
  // Younger work is taken to be under way. No value is unsafe; 0 can make live writers fail.
  Duration grace = 1h;
  // Passes over an account that has not changed since a repairing scrub found it sound, up to a week ago.
  bool skip_idle = false;
  // Gives up the messages whose bytes are lost, which a restore could replace.
  bool expunges_damaged = false;
  mail::ObjectOwners object_owners;
  // Whether a name is one of a passwd-file or the like, and so needs no password in the store.
  std::function<Result<bool>(const std::string& name)> has_other_source;
  std::function<void(const std::string& account)> on_account;
  std::function<void()> on_idle;  // For each that is passed over.
};

// They list a pool only to mend damage, and may run beside any other work. They fail only if they cannot go
// on; trouble with one account is a finding. Repairs are durable on success.
Result<void> scrub_user(mail::Context& context, const mail::User& user, const ScrubOptions& options,
                        Report& report);
// One entry of the directory, in any state. Its repairs are deferred. An account that may have orphans joins
// `postponed` instead, to share a listing with the others there.
void scrub_entry(mail::Context& context, const std::string& name, const mail::NameRecord& entry,
                 const ScrubOptions& options, Report& report, std::vector<mail::User>& postponed);
Result<void> scrub_postponed(mail::Context& context, std::span<const mail::User> postponed,
                             const ScrubOptions& options, Report& report);
// Every account, and the public folders.
Result<void> scrub_all(mail::Context& context, const ScrubOptions& options, Report& report);

}  // namespace restante::repair
