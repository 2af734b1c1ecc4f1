#include "core/access/status.h"

#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/sharing/seen_marks.h"

namespace restante::access {

Result<Status> Status::read(Principal& principal, const Mailbox& mailbox) {
  TRY(mailbox.require(Action::read));
  return Status(principal, mailbox, TRY(mail::Mailbox(principal.context(), mailbox.ref).read_header()));
}

Result<mail::UidSet> Status::uids() const {
  return mail::MailboxView::look_up_uids(principal_->context(), mailbox_->ref, false);
}

Result<std::uint64_t> Status::unseen() const {
  if (!mailbox_->has_private_seen) return header_.counts().unseen;
  const mail::UidSet marks = TRY(read_seen_marks(principal_->account, mailbox_->ref.id));
  return (TRY(uids()) - marks).size();
}

Result<std::uint64_t> Status::recent() const {
  if (header_.first_recent == header_.uid_next) return 0;
  return (TRY(uids()) & mail::UidSet::from(header_.first_recent)).size();
}

Result<std::uint64_t> Status::deleted_bytes() const {
  mail::MailboxView view = TRY(mail::MailboxView::open(principal_->context(), mailbox_->ref));
  std::uint64_t bytes = 0;
  TRY(view.visit(view.in_shards([](const auto& counts) { return counts.deleted > 0; }),
                 [&](const mail::Messages& batch) -> Result<void> {
                   for (const auto& [uid, message] : batch)
                     bytes += message.flags.has(mail::Flag::deleted) ? message.blob.size : 0;
                   return {};
                 }));
  return bytes;
}

}  // namespace restante::access
