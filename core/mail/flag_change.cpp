#include "core/mail/flag_change.h"

#include "core/mail/mailbox_change.h"

namespace restante::mail {

Result<FlagChange> change_flags(Context& context, const MailboxRef& mailbox, const std::vector<Uid>& uids,
                                const FlagEdit& edit) {
  INVARIANT(uids.size() <= max_flag_batch);
  MailboxChange change(context, mailbox);
  TRY(change.announce({}));
  FlagChange done;
  TRY(change.commit([&](MailboxEdit& making) -> Result<void> {
    done.messages = TRY(making.find(uids));
    for (auto& [uid, message] : done.messages) {
      Flags flags = TRY(edit.applied_to(message.flags));
      TRY(making.set_flags(message, std::move(flags)));
    }
    done.modseq = making.touched().empty() ? 0 : making.header().modseq;
    return {};
  }));
  TRY(context.store().sync());
  return done;
}

}  // namespace restante::mail
