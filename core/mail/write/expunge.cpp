#include "core/mail/write/expunge.h"

#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/removed/handover.h"
#include "core/mail/write/mailbox_change.h"

namespace restante::mail {

Result<UidSet> expunge(Context& context, const MailboxRef& mailbox, const UidSet& uids, Expunge which,
                       const Permit& permit, const Actor& actor) {
  const FreeingSpace freeing;
  const UidSet candidates =
      uids & TRY(MailboxView::look_up_uids(context, mailbox, which == Expunge::if_deleted));
  UidSet removed;
  for (const UidSet& batch : candidates.split(context.limits().batch_edits())) {
    TRY(ask(permit));
    const Messages messages = TRY(
        expunge_chosen(context, mailbox, which, actor, [&](MailboxEdit& edit) { return edit.find(batch); }));
    for (const auto& [uid, message] : messages) removed.append(uid);
  }
  TRY(context.store().sync());
  return removed;
}

Result<Messages> expunge_chosen(Context& context, const MailboxRef& mailbox, Expunge which,
                                const Actor& actor,
                                const std::function<Result<Messages>(MailboxEdit&)>& choose) {
  const FreeingSpace freeing;
  Account account(context, mailbox.account);
  if (which != Expunge::for_good) TRY(prepare_for_removal(account));
  MailboxChange change(context, mailbox);
  HistoryEvent& event = change.intent().event.emplace(HistoryEvent::Kind::expunge, actor);
  if (which != Expunge::for_good && !keeps_removed_mail(context, TRY(account.recall_header())))
    event.details[not_kept] = "yes";
  TRY(change.announce());
  const std::optional<Keeping> keeping =
      which == Expunge::for_good ? std::nullopt : TRY(keeping_for(account, Keeping::Cause::expunge, actor));
  Messages messages;
  TRY(change.commit(
      [&](MailboxEdit& edit) -> Result<void> {
        messages = TRY(choose(edit));
        std::erase_if(messages, [&](const auto& it) {
          return which == Expunge::if_deleted && !it.second.flags.has(Flag::deleted);
        });
        return edit.remove(messages, keeping);
      },
      Effect::removes));
  return messages;
}

}  // namespace restante::mail
