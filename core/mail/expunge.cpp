#include "core/mail/expunge.h"

#include "core/mail/mailbox_change.h"
#include "core/mail/mailbox_view.h"

namespace restante::mail {

Result<UidSet> expunge(Context& context, const MailboxRef& mailbox, const UidSet& uids, Expunge which) {
  const MailboxView view = TRY(MailboxView::open(context, mailbox));
  const UidSet candidates = uids & (which == Expunge::all ? view.uids() : view.maybe_deleted());
  UidSet removed;
  for (const UidSet& batch : candidates.split(context.limits().batch_messages)) {
    MailboxChange change(context, mailbox);
    TRY(change.announce());
    Messages messages;
    TRY(change.commit([&](MailboxEdit& edit) -> Result<void> {
      messages = TRY(edit.find(batch));
      std::erase_if(messages, [&](const auto& it) {
        return which != Expunge::all && !it.second.flags.has(Flag::deleted);
      });
      return edit.remove(messages);
    }));
    for (const auto& [uid, message] : messages) removed.append(uid);
  }
  TRY(context.store().sync());
  return removed;
}

}  // namespace restante::mail
