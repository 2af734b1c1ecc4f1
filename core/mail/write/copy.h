#pragma once

#include "core/mail/mailbox/mailbox.h"
#include "core/mail/write/permit.h"

namespace restante::mail {

struct Copies {
  std::uint32_t uid_validity = 0;  // Of the target, if there are any.
  std::map<Uid, Uid> uids;         // Of each copy, by that of its original.
};

// Says which flags the copy of a message gets. It must not suspend.
using FlagsOfCopy = std::function<Flags(const Message&)>;

// Copies those of `uids` that exist, with their flags and dates. Within an account no payload is written.
// `event` is for the history, and needs no kind. Durable on success. After a failure it takes back what it
// can.
Result<Copies> copy_messages(Context& context, const MailboxRef& from, const UidSet& uids,
                             const MailboxRef& to, const FlagsOfCopy& flags_of = nullptr,
                             const Permit& permit = nullptr, HistoryEvent event = {});

// After a failure, some batches may have been moved, and one may be in both mailboxes until its intent is
// resolved. None is in neither, unless someone removes its copy.
Result<Copies> move_messages(Context& context, const MailboxRef& from, const UidSet& uids,
                             const MailboxRef& to, const FlagsOfCopy& flags_of = nullptr,
                             const Permit& permit = nullptr, HistoryEvent event = {});

// One deferred copy whose quota has been reserved. It is made only if `wanted` says so inside its commit.
using CopyCondition = std::function<Result<bool>(MailboxEdit&)>;
Result<Copies> copy_if(Context& context, const MailboxRef& from, Uid uid, const MailboxRef& to,
                       const CopyCondition& wanted, const FlagsOfCopy& flags_of = nullptr);

}  // namespace restante::mail
