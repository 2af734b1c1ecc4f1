#include "core/mail/write/expunge.h"

#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/mailbox_change.h"

namespace restante::mail {

Result<UidSet> expunge(Context& context, const MailboxRef& mailbox, const UidSet& uids, Expunge which,
                       const Permit& permit) {
  const FreeingSpace freeing;
  const UidSet candidates =
      uids & TRY(MailboxView::look_up_uids(context, mailbox, which == Expunge::if_deleted));
  UidSet removed;
  for (const UidSet& batch : candidates.split(context.limits().batch_edits())) {
    TRY(ask(permit));
    MailboxChange change(context, mailbox);
    TRY(change.announce());
    Messages messages;
    TRY(change.commit(
        [&](MailboxEdit& edit) -> Result<void> {
          messages = TRY(edit.find(batch));
          std::erase_if(messages, [&](const auto& it) {
            return which != Expunge::all && !it.second.flags.has(Flag::deleted);
          });
          return edit.remove(messages);
        },
        Effect::removes));
    for (const auto& [uid, message] : messages) removed.append(uid);
  }
  TRY(context.store().sync());
  return removed;
}

}  // namespace restante::mail
