#pragma once

#include "core/mail/changes/change_log.h"
#include "core/mail/mailbox/mailbox_records.h"

namespace restante::scenarios {

// A copy of an account that learns of changes only as a client would: the account's log says which mailboxes
// and messages to look at, and for a partial entry the mailbox's own MODSEQs and vanished log do.
class LogMirror {
 public:
  // After a failure it is as it was.
  Result<void> follow(mail::Account& account);
  // A violation unless following makes it equal to a new copy. Nobody may be writing.
  Result<void> check(mail::Account& account);

 private:
  struct Copy {
    bool operator==(const Copy& other) const { return name == other.name && messages == other.messages; }

    std::string name;
    mail::ModSeq modseq = 0;  // It has all changes up to here.
    mail::Messages messages;
  };

  Result<void> update(mail::Account& account, const mail::MailboxId& id,
                      const std::optional<mail::UidSet>& uids);

  mail::LogPosition position_;
  std::map<mail::MailboxId, Copy> mailboxes_;
};

}  // namespace restante::scenarios
