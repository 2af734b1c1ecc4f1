#pragma once

#include <functional>
#include <map>

#include "core/mail/account/account.h"
#include "core/mail/mailbox/mailbox_records.h"

namespace restante::undo {

// Meets every message of an account, although its user keeps moving them from one mailbox to the next.
class Census : Pinned {
 public:
  using Visitor = std::function<Result<void>(const mail::MailboxEntry&, const mail::Messages&)>;
  Census(mail::Account& account, Visitor visit) : account_(account), visit_(std::move(visit)) {}

  // Visits what has arrived since the last call. On success, whatever has been in some mailbox throughout
  // this call has been visited, now or before. Errc::busy if mail keeps slipping past.
  Result<void> catch_up();

  void pass_over(const mail::MailboxId& mailbox,
                 const mail::UidSet& uids);  // That the caller has just added.

 private:
  struct Seen {
    mail::Uid uid_next = 1;
    mail::ModSeq modseq = 0;
  };
  Result<bool> look_at(const mail::MailboxEntry& entry);

  mail::Account& account_;
  Visitor visit_;
  std::map<mail::MailboxId, Seen> seen_;
};

// Has all that was removed before the call reach the recovery area. Deferred.
Result<void> finish_removals(mail::Account& account);

}  // namespace restante::undo
