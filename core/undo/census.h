#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "core/mail/account/account.h"
#include "core/mail/changes/change_log.h"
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
  Result<std::vector<mail::MailboxEntry>> find_changed();
  Result<bool> look_at(const mail::MailboxEntry& entry);

  mail::Account& account_;
  Visitor visit_;
  mail::LogPosition position_;
  std::set<mail::MailboxId> deleted_;
  std::map<mail::MailboxId, mail::Uid> met_;  // The last UID of each that has been looked for.
};

}  // namespace restante::undo
