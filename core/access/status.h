#pragma once

#include "core/access/mailbox.h"
#include "core/mail/mailbox/mailbox_records.h"

namespace restante::access {

// The counts of a mailbox that is not open. The header costs one read, and each further count may cost more.
class Status {
 public:
  static Result<Status> read(Principal& principal, const Mailbox& mailbox);  // Borrows both.

  const mail::MailboxHeader& header() const { return header_; }
  Result<std::uint64_t> unseen() const;  // For this principal.
  Result<std::uint64_t> recent() const;
  Result<std::uint64_t> deleted_bytes() const;

 private:
  Status(Principal& principal, const Mailbox& mailbox, mail::MailboxHeader header)
      : principal_(&principal), mailbox_(&mailbox), header_(std::move(header)) {}
  Result<mail::UidSet> uids() const;

  Principal* principal_;
  const Mailbox* mailbox_;
  mail::MailboxHeader header_;
};

}  // namespace restante::access
