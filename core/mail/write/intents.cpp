#include "core/mail/write/intents.h"

#include "core/mail/mailbox/mailbox.h"
#include "core/mail/write/removal_pause.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

namespace key = account_key;

constexpr Duration removal_pause_poll = 10ms;

bool exceeds(const Usage& usage, const Usage& quota) {
  return (quota.bytes > 0 && usage.bytes > quota.bytes) ||
         (quota.messages > 0 && usage.messages > quota.messages);
}

Result<Usage> reservation_for(AccountEdit& edit, const Intent& intent, const MailboxEntry& first) {
  Usage once;
  for (const Holding& holding : intent.holdings) once = once + Usage{holding.blob.size, 1};
  Usage all = first.counts ? once : Usage();
  for (const auto& [mailbox, floor] : intent.also_into) {
    if (TRY(edit.open_mailbox(mailbox)).counts) all = all + once;
  }
  return all;
}

void assign_pages(AccountEdit& edit, Intent& intent) {
  AccountHeader& header = edit.header;
  for (Holding& holding : intent.holdings) {
    if (holding.blob.page != 0) continue;
    if (header.blobs_in_page >= edit.context.limits().page_blobs) {
      ++header.page;
      header.blobs_in_page = 0;
    }
    ++header.blobs_in_page;
    holding.blob.page = header.page;
  }
}

Result<Intent> open_intent(AccountEdit& edit, const IntentId& id) {
  std::optional<Intent> intent = TRY(edit.draft.find<Intent>(key::of(id)));
  if (intent && !intent->revoked) return *std::move(intent);
  faults::probe<"mail.writer_finds_intent_revoked">();
  return fail(Errc::cancelled, "the write took so long that it was revoked");
}

void drop(AccountEdit& edit, const Intent& intent) {
  edit.draft.erase(key::of(intent.id));
  --edit.header.intents;
  edit.header.reserved = edit.header.reserved - intent.reserved;
}

Result<void> note_outcome(AccountEdit& edit, const Intent& intent, const Outcome& outcome) {
  if (!intent.event || outcome.messages.empty()) return {};
  HistoryEvent event = *intent.event;
  // The expunge of its originals tells of it.
  if (event.kind == HistoryEvent::Kind::move && intent.moves_from &&
      intent.moves_from->mailbox.account == edit.logged.account)
    return {};
  event.count = outcome.messages.size();
  if (event.count <= HistoryEvent::most_messages) event.messages = outcome.messages;
  if (!event.details.contains("mailbox") && event.kind != HistoryEvent::Kind::discard) {
    const std::optional<MailboxEntry> entry = TRY(edit.draft.find<MailboxEntry>(key::of(intent.mailbox)));
    if (entry) event.details["mailbox"] = entry->name;
  }
  edit.note(std::move(event));
  return {};
}

Result<void> register_outcome(AccountEdit& edit, const MailboxId& mailbox, const Outcome& outcome) {
  const std::optional<MailboxEntry> entry = TRY(edit.draft.find<MailboxEntry>(key::of(mailbox)));
  if (!entry || outcome.modseq <= entry->usage_as_of) return {};
  MailboxEntry newer = *entry;
  newer.usage = outcome.usage;
  newer.usage_as_of = outcome.modseq;
  edit.replace(*entry, newer);
  return {};
}

}  // namespace

// Only mail that is really there may cause a bounce. Another intent can be a dead writer's reservation, or an
// expunge that `used` does not show yet.
Result<void> check_quota(const AccountHeader& header, const Usage& wanted, const Leeway& leeway) {
  const Usage& credit = leeway.credit;
  const Usage total = header.used + header.reserved + wanted;
  const Usage net =
      total - Usage{std::min(credit.bytes, total.bytes), std::min(credit.messages, total.messages)};
  Usage graced = header.quota;
  graced.bytes += std::min(graced.bytes / 100 * leeway.grace_percent, UINT64_MAX - graced.bytes);
  const bool is_full = header.used.bytes >= header.quota.bytes;
  if (wanted.messages == 0 || !exceeds(net, is_full ? header.quota : graced)) return {};
  if (header.intents == 0 || exceeds(wanted, graced))
    return fail(Errc::over_quota, header.name + " is over quota");
  return fail(Errc::no_space, "the quota of " + header.name + " is used up by changes that are under way");
}

Result<void> announce_intent(Account& account, Intent& intent, Admission admission, bool renewal,
                             Announced& learnt, const Leeway& leeway, const Premise& premise) {
  const Limits& limits = account.context().limits();
  Intent announced;
  bool must_wait = false;
  const auto announce = [&](AccountEdit& edit) -> Result<void> {
    AccountHeader& header = edit.header;
    if (!renewal && premise && !premise(header)) return fail(Errc::conflict, "the account has changed");
    must_wait = !renewal && admission != Admission::follow_up && !TRY(pass_removal_pause(edit, intent));
    if (must_wait) return {};
    if (renewal) drop(edit, TRY(open_intent(edit, intent.id)));
    // A cleaner's follow-up that is refused would otherwise start the next cleaner, for ever.
    learnt.check_intents = admission != Admission::follow_up && header.intents > 0 &&
                           edit.context.is_older(header.intents_checked, limits.grace / 4);
    if (learnt.check_intents) header.intents_checked = intent.renewed;
    // Were follow-ups held to the same limit, intents that all owe one would keep each other open for good.
    if (header.intents >= (admission == Admission::follow_up ? 2 : 1) * limits.max_intents)
      return fail(Errc::busy, header.name + " has too many writers");
    announced = intent;
    const MailboxEntry entry = TRY(edit.open_mailbox(intent.mailbox));
    announced.reserved = TRY(reservation_for(edit, intent, entry));
    learnt.registered = entry.usage_as_of;
    if (admission == Admission::within_quota) TRY(check_quota(header, announced.reserved, leeway));
    assign_pages(edit, announced);
    ++header.intents;
    header.reserved = header.reserved + announced.reserved;
    edit.draft.assume(key::of(intent.id), renewal);
    edit.draft.put(key::of(intent.id), announced);
    return {};
  };
  TRY(account.update(announce));
  while (must_wait) {
    TRY(sleep_for(removal_pause_poll));
    intent.renewed = account.context().now();
    TRY(account.update(announce));
  }
  intent = std::move(announced);
  return {};
}

Result<void> confirm_intent(Account& account, const IntentId& id) {
  return account.update([&](AccountEdit& edit) -> Result<void> {
    TRY(open_intent(edit, id));
    return {};
  });
}

Result<std::optional<Intent>> revoke_intent(Account& account, const IntentId& id) {
  std::optional<Intent> intent;
  TRY(account.update([&](AccountEdit& edit) -> Result<void> {
    intent = TRY(edit.draft.find<Intent>(key::of(id)));
    if (intent && !std::exchange(intent->revoked, true)) edit.draft.put(key::of(id), *intent);
    return {};
  }));
  return intent;
}

Result<void> record_intent(Account& account, const IntentId& id, const Outcome& outcome, Duration linger) {
  const auto record = [&](AccountEdit& edit) -> Result<void> {
    const std::optional<Intent> intent = TRY(edit.draft.find<Intent>(key::of(id)));
    if (!intent) return {};
    drop(edit, *intent);
    TRY(register_outcome(edit, intent->mailbox, outcome));
    if (!outcome.uids || !outcome.uids->empty())
      edit.log({intent->mailbox, outcome.uids, intent->uid_floor, outcome.originals});
    return note_outcome(edit, *intent, outcome);
  };
  const FreeingSpace freeing;
  return tolerate(Errc::no_account, account.update(record, linger));
}

Result<void> catch_up_with(Account& account, const MailboxId& mailbox) {
  Mailbox head(account.context(), {account.id(), mailbox});
  TRY(head.raise_fence());
  const MailboxHeader header = TRY(head.read_header());
  return account.update([&](AccountEdit& edit) -> Result<void> {
    if (edit.header.closed) return {};
    edit.log({.mailbox = mailbox});
    return register_outcome(edit, mailbox, {header.modseq, header.counts().usage});
  });
}

}  // namespace restante::mail
