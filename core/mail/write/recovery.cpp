#include "core/mail/write/recovery.h"

#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/follow_up.h"
#include "core/mail/write/intents.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

Result<Messages> find_added(MailboxView& view, const Intent& intent) {
  std::set<std::pair<BlobId, Holder>> sought;
  for (const Holding& holding : intent.holdings) sought.insert(holding.key());
  Messages added;
  if (sought.empty()) return added;
  TRY(view.visit(UidSet::from(intent.uid_floor), [&](const Messages& batch) -> Result<void> {
    for (const auto& [uid, message] : batch) {
      if (sought.contains(message.holding().key())) added.emplace(uid, message);
    }
    return {};
  }));
  return added;
}

Result<Outcome> fence_and_look(Account& account, const Intent& intent, Messages& added) {
  const MailboxRef ref{account.id(), intent.mailbox};
  TRY(Mailbox(account.context(), ref).raise_fence());
  MailboxView view = TRY(MailboxView::open(account.context(), ref));
  added = TRY(find_added(view, intent));
  return Outcome{view.header().modseq, view.header().counts().usage};
}

//   After       Durable                       The writer                      Who cleans up
//   1 revoke    the intent, revoked           may still commit                the next cleaner, from step 1
//   2 fence     and the raised fence          has committed, or never will    the same
//   3 follow    no holder without a message                                   the same
//   4 record    a partial log entry                                           nobody
//
// A chunk or holder that a stalled write adds after step 3 costs space until a sweep or scrub.
Result<void> resolve_revoked(Account& account, const Intent& intent) {
  Messages added;
  const Result<Outcome> outcome = fence_and_look(account, intent, added);
  TRY(tolerate(Errc::not_found, outcome));
  if (!outcome && TRY(account.is_active(intent.mailbox))) {
    return fail(Errc::corrupt, "the head of mailbox " + intent.mailbox.hex() + " is missing");
  }
  if (!added.empty()) faults::probe<"mail.cleaner_keeps_blob">();
  if (added.size() < intent.holdings.size()) faults::probe<"mail.cleaner_removes_blob">();
  if (!added.empty() && intent.moves_from) faults::probe<"mail.cleaner_completes_move">();
  if (!added.empty() && !intent.also_into.empty()) faults::probe<"mail.cleaner_completes_delivery">();
  const std::size_t moved =
      TRY(follow_commit(account, intent, added)) == FollowUp::complete ? added.size() : 0;
  // A stalled writer must look again before it expunges an original that we keep.
  if (intent.moves_from && moved < intent.holdings.size()) {
    TRY(tolerate(Errc::not_found, Mailbox(account.context(), intent.moves_from->mailbox).raise_fence()));
  }
  return record_intent(account, intent.id, outcome.value_or(Outcome()));
}

}  // namespace

Result<void> resolve_intent(Account& account, const IntentId& id) {
  const std::optional<Intent> intent = TRY(revoke_intent(account, id));
  return intent ? resolve_revoked(account, *intent) : Result<void>();
}

Result<void> resolve_own_intent(Account& account, Intent intent) {
  if (std::optional<Intent> stored = TRY(revoke_intent(account, intent.id)))
    return resolve_revoked(account, *stored);
  // The cleaner has decided on the follow-up. A blob without a page was never announced, and so never
  // written.
  intent.moves_from.reset();
  intent.also_into.clear();
  std::erase_if(intent.holdings, [](const Holding& holding) { return holding.blob.page == 0; });
  return intent.holdings.empty() ? Result<void>() : resolve_revoked(account, intent);
}

Result<void> resolve_old_intents(Account& account, Duration grace) {
  Result<void> result;
  for (const Intent& intent : TRY(account.list<Intent>(account_key::intents))) {
    if (!account.context().is_older(intent.renewed, grace)) continue;
    if (Result<void> resolved = resolve_intent(account, intent.id); !resolved) result = resolved;
  }
  return result;
}

}  // namespace restante::mail
