#pragma once

#include "core/access/open_mailbox.h"
#include "core/access/service.h"
#include "core/mail/write/upload.h"

namespace restante::access {

// Messages that a principal adds to one mailbox, all or none. Dropped before its commit, it leaves nothing.
// For each message, call begin_message(), write() and end_message(). Give it up after any failure.
class Append : Pinned {
 public:
  struct Receipt {
    std::uint32_t uid_validity = 0;
    mail::UidSet uids;  // Empty unless the principal may read the mailbox: they tell how much mail is there.
  };

  Append(const Service& service, Principal& principal, Mailbox target);
  ~Append();

  // For a single message, before it begins: the commit expunges `old` from `source`.
  Result<void> replace(const Mailbox& source, const mail::Message& old);

  // Flags that the principal may not set are left out. Errc::too_large for too many messages.
  Result<void> begin_message(const mail::Flags& flags, const wire::DateTime& received);
  // Both give Refusal::message_too_large. The first is for a front end that knows how much is to come.
  Result<void> check_room_for(std::uint64_t bytes) const;
  Result<void> write(std::string_view bytes);
  Result<void> end_message() const;

  Result<Receipt> commit();  // With the promises of mail::Upload::commit().

 private:
  const Service& service_;
  Principal& principal_;
  Mailbox target_;
  std::optional<Mailbox> replaced_in_;
  std::uint64_t all_bytes_ = 0;
  Reservation memory_;
  mail::Upload upload_;
  std::uint32_t count_ = 0;
  std::vector<std::uint32_t> seen_;  // Which of them, where that is private.
  // Of the latest message.
  mail::Flags flags_;
  wire::DateTime received_;
  std::uint64_t size_ = 0;
};

}  // namespace restante::access
