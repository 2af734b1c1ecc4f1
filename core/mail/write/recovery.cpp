#include "core/mail/write/recovery.h"

#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/removed/handover.h"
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

struct Look {
  Outcome outcome;
  Messages added;
  bool is_in_doubt = false;  // Damage may have taken what the intent has added.
};

Result<Look> fence_and_look(Account& account, const Intent& intent) {
  const MailboxRef ref{account.id(), intent.mailbox};
  const Result<MailboxEntry> entry = account.read_entry(ref.id);
  TRY(tolerate(Errc::no_account, tolerate(Errc::not_found, entry)));
  TRY(Mailbox(account.context(), ref).raise_fence());
  MailboxView view = TRY(MailboxView::open(account.context(), ref));
  const MailboxHeader& header = view.header();
  if (entry) TRY(check_not_put_back(ref, header, entry->usage_as_of));
  Look look{{header.modseq, header.counts().usage}};
  look.added = TRY(find_added(view, intent));
  look.is_in_doubt = intent.uid_floor < header.doubted_below && look.added.size() < intent.holdings.size();
  return look;
}

// The holdings that no message has become orphans, and a MOVE keeps their originals.
Intent without_unused(Intent intent, const Messages& added) {
  std::set<std::pair<BlobId, Holder>> used;
  for (const auto& [uid, message] : added) used.insert(message.holding().key());
  for (std::size_t i = intent.holdings.size(); i-- > 0;) {
    if (used.contains(intent.holdings[i].key())) continue;
    intent.holdings.erase(intent.holdings.begin() + static_cast<std::ptrdiff_t>(i));
    if (intent.moves_from)
      intent.moves_from->uids.erase(intent.moves_from->uids.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return intent;
}

//   After       Durable                       The writer                      Who cleans up
//   1 revoke    the intent, revoked           may still commit                the next cleaner, from step 1
//   2 fence     and the raised fence          has committed, or never will    the same
//   3 follow    no holder without a message                                   the same
//   4 record    a partial log entry                                           nobody
//
// A chunk or holder that a stalled write adds after step 3 costs space until a sweep or scrub.
Result<void> resolve_revoked(Account& account, const Intent& intent) {
  Result<Look> looked = fence_and_look(account, intent);
  TRY(tolerate(Errc::not_found, looked));
  Look look = std::move(looked).value_or(Look());
  const Messages& added = look.added;
  if (look.is_in_doubt) TRY(account.note_loss());
  const std::vector<Message> kept =
      added.size() < intent.holdings.size() ? TRY(find_kept(account, intent)) : std::vector<Message>();
  for (const auto& [uid, message] : added) look.outcome.messages.push_back(message.lasting_id());
  for (const Message& message : kept) look.outcome.messages.push_back(message.lasting_id());
  if (!kept.empty()) faults::probe<"undo.cleaner_spares_removed_mail">();
  if (!added.empty()) faults::probe<"mail.cleaner_keeps_blob">();
  if (added.size() < intent.holdings.size()) faults::probe<"mail.cleaner_removes_blob">();
  if (!added.empty() && intent.moves_from) faults::probe<"mail.cleaner_completes_move">();
  if (!added.empty() && !intent.also_into.empty()) faults::probe<"mail.cleaner_completes_delivery">();
  const std::size_t moved =
      TRY(follow_commit(account, look.is_in_doubt ? without_unused(intent, added) : intent, added, kept)) ==
              FollowUp::complete
          ? added.size()
          : 0;
  // A stalled writer must look again before it expunges an original that we keep.
  if (intent.moves_from && moved < intent.holdings.size()) {
    TRY(tolerate(Errc::not_found, Mailbox(account.context(), intent.moves_from->mailbox).raise_fence()));
  }
  return record_intent(account, intent.id, look.outcome);
}

}  // namespace

Result<void> resolve_intent(Account& account, const IntentId& id) {
  const FreeingSpace freeing;
  const std::optional<Intent> intent = TRY(revoke_intent(account, id));
  return intent ? resolve_revoked(account, *intent) : Result<void>();
}

Result<void> resolve_own_intent(Account& account, Intent intent) {
  const FreeingSpace freeing;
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
