#include "core/mail/mailbox/destruction.h"

#include "core/coord/interruption.h"
#include "core/coord/removal.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/removed/handover.h"

namespace restante::mail {

Result<void> retire_mailbox(Context& context, const MailboxRef& ref) {
  return tolerate(Errc::not_found,
                  Mailbox(context, ref).amend_header([](MailboxHeader& header) -> Result<void> {
                    header.retired = true;
                    return {};
                  }));
}

//   After        Durable                       A reader sees     Who cleans up
//   0 tombstone  the entry, "deleted"          no such name      resolve_mailbox(), from step 1
//   1 retire     and the head, retired         no such mailbox   the same
//   2 release    and its mail is handed over   the same          the same
//   3 remove     shards gone, and then head    the same          the same, which erases the entry
Result<void> destroy_mailbox(Account& account, const MailboxEntry& entry) {
  Context& context = account.context();
  const MailboxRef ref{account.id(), entry.id};
  TRY(retire_mailbox(context, ref));
  TRY(coord::may_be_interrupted<"mail.after_retirement">());
  Result<MailboxView> view = MailboxView::open_remains(context, ref);
  TRY(tolerate(Errc::not_found, view));
  if (view) {
    const MailboxHeader& header = view->header();
    std::set<std::uint32_t> shards{header.shard_of(header.uid_next)};
    for (const auto& [number, shard] : header.shards) shards.insert(number);
    for (const Removal& removal : view->removals()) {
      for (const Uid uid : removal.uids.list()) shards.insert(header.shard_of(uid));
      TRY(carry_out(context, ref, removal));
    }
    TRY(view->visit(view->uids(), [&](const Messages& batch) {
      if (entry.deleter) return hand_over_deleted(account, entry, batch);
      std::vector<Holding> holdings;
      for (const auto& [uid, message] : batch) holdings.push_back(message.holding());
      return release_holders(context, ref.account, holdings);
    }));
    if (entry.deleter) TRY(hand_over_settings(account, entry));
    std::vector<ObjectId> objects;
    objects.reserve(shards.size());
    for (const std::uint32_t shard : shards) objects.push_back(shard_object(ref, shard));
    TRY(coord::remove_objects(context.store(), objects));
  }
  TRY(coord::may_be_interrupted<"mail.before_head_removal">());
  return coord::remove_objects(context.store(), std::vector{head_object(ref)});
}

}  // namespace restante::mail
