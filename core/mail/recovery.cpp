#include "core/mail/recovery.h"

#include "core/mail/account.h"
#include "core/mail/mailbox_view.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

Result<std::vector<Blob>> find_unused_blobs(MailboxView& view, const Intent& intent) {
  std::vector<Blob> unused = intent.blobs;
  TRY(view.visit(
      [&](const MailboxView::Span& span) { return !unused.empty() && span.last_uid >= intent.uid_floor; },
      [&](std::uint32_t, const Message& message) -> Result<void> {
        std::erase_if(unused, [&](const Blob& blob) { return blob.id == message.blob.id; });
        return {};
      }));
  return unused;
}

}  // namespace

//   After       Durable                  The writer                      Who cleans up
//   1 revoke    the intent, revoked      may still commit                the next cleaner, from step 1
//   2 fence     and the raised fence     has committed, or never will    the same
//   3 collect   no blob without message                                  the same
//   4 record    a partial log entry                                      nobody
//
// A chunk that a stalled write creates after step 3 costs space, and nothing else.
Result<void> resolve_intent(Context& context, const AccountId& account_id, const IntentId& id) {
  Account account(context, account_id);
  const std::optional<Intent> intent = TRY(account.revoke(id));
  if (!intent) return {};

  Mailbox mailbox(context, {account_id, intent->mailbox});
  TRY(mailbox.raise_fence());

  MailboxView view = TRY(MailboxView::open(mailbox));
  const std::vector<Blob> unused = TRY(find_unused_blobs(view, *intent));
  if (unused.size() < intent->blobs.size()) faults::probe<"mail.cleaner_keeps_blob">();
  for (const Blob& blob : unused) {
    faults::probe<"mail.cleaner_removes_blob">();
    TRY(remove_blob(context.store(), account_id, blob));
  }
  return account.record(id, {.modseq = view.header().modseq, .usage = view.header().usage});
}

Result<void> resolve_old_intents(Context& context, const AccountId& account, Duration grace) {
  Result<void> result;
  for (const Intent& intent : TRY(Account(context, account).list_intents())) {
    // Either way round, so that a writer whose clock ran ahead is not waited for.
    if (abs(context.ports().clock.wall() - intent.renewed) < grace) continue;
    if (Result<void> resolved = resolve_intent(context, account, intent.id); !resolved) result = resolved;
  }
  return result;
}

}  // namespace restante::mail
