#include "core/mail/write/follow_up.h"

#include <algorithm>

#include "core/mail/mailbox/destruction.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/removed/handover.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/departures.h"
#include "core/mail/write/mailbox_change.h"

namespace restante::mail {
namespace {

constexpr int max_looks = 8;

bool has_further_copy(const Messages& messages, const BlobId& blob) {
  return std::ranges::any_of(messages, [&](const auto& entry) {
    return entry.second.blob.id == blob && (entry.second.holder & further_copy_bit) != 0;
  });
}

// Rivals make no second copy, since each looks again inside its commit. One that has stalled brings back no
// expunged copy, since it commits only if nothing was expunged after it last saw the intent.
Result<void> ensure_copy(Account& account, const Intent& intent, const Message& original,
                         const MailboxId& into) {
  Context& context = account.context();
  for (int looks = 0; looks < max_looks; ++looks) {
    MailboxView view = TRY(MailboxView::open(context, {account.id(), into}));
    bool found = false;
    TRY(view.visit(UidSet::from(intent.also_into.at(into)), [&](const Messages& batch) -> Result<void> {
      found = found || has_further_copy(batch, original.blob.id);
      return {};
    }));
    if (found) return {};
    const std::string key = account_key::of(intent.id);
    if (!TRY(account.read({key})).keys.contains(key)) break;

    bool is_outdated = false;
    const auto still_wanted = [&](MailboxEdit& edit) -> Result<bool> {
      is_outdated = edit.header().removals != view.header().removals ||
                    has_further_copy(TRY(edit.find(UidSet::from(view.header().uid_next))), original.blob.id);
      return !is_outdated;
    };
    const auto flags_of = [&](const Message& first) {
      return intent.flags_in.contains(into) ? intent.flags_in.at(into) : first.flags;
    };
    const Result<Copies> copies =
        copy_if(context, {account.id(), intent.mailbox}, original.uid, view.ref(), still_wanted, flags_of);
    // Only the target's absence counts as done.
    if (failed_with(copies, Errc::not_found)) TRY(Mailbox(context, view.ref()).read_header());
    TRY(tolerate(Errc::not_found, copies));
    if (copies && !copies->uids.empty()) return {};
    if (!is_outdated) break;
  }
  return fail(Errc::cancelled, "the delivery could not reach all its mailboxes");
}

// None if the mailbox has been deleted, even if its head has not learnt of that yet.
Result<UidSet> uids_in_use(Account& account, const MailboxId& mailbox) {
  const Result<MailboxView> view = MailboxView::open(account.context(), {account.id(), mailbox});
  TRY(tolerate(Errc::not_found, view));
  return view && TRY(account.is_active(mailbox)) ? view->uids() : UidSet();
}

// A user who has seen both may have removed the copy. So it is looked for inside the commit, and a cleaner
// that keeps an original raises this mailbox's fence, which makes a stalled writer look again.
Result<FollowUp> expunge_originals(Account& account, const Intent& intent, const MailboxRef& source,
                                   const std::map<Uid, Uid>& copies) {
  const FreeingSpace freeing;
  Account owner(account.context(), source.account);
  const bool is_foreign = owner.id() != account.id();
  if (is_foreign) TRY(note_departure(owner, account.id()));
  TRY(provide_area(owner));

  HistoryEvent event = intent.event.value_or(HistoryEvent());
  const bool is_move = event.kind == HistoryEvent::Kind::move;  // Else it is a REPLACE.
  if (!is_move) event = {HistoryEvent::Kind::expunge, event.actor};
  if (!keeps_removed_mail(owner.context(), TRY(owner.recall_header()))) event.details[not_kept] = "yes";
  MailboxChange change(account.context(), source);
  change.intent().event = event;
  TRY(change.announce(Admission::follow_up));
  const auto of_move = is_foreign ? Keeping::Cause::move_to_other_account : Keeping::Cause::move;
  const std::optional<Keeping> keeping =
      TRY(keeping_for(owner, is_move ? of_move : Keeping::Cause::expunge, event.actor));
  std::size_t kept = 0;
  TRY(change.commit(
      [&](MailboxEdit& edit) -> Result<void> {
        Messages originals = TRY(edit.find(UidSet::keys_of(copies)));
        const UidSet present = TRY(uids_in_use(account, intent.mailbox));
        kept =
            std::erase_if(originals, [&](const auto& it) { return !present.contains(copies.at(it.first)); });
        return edit.remove(originals, keeping);
      },
      Effect::removes));
  return kept > 0 ? FollowUp::originals_kept : FollowUp::complete;
}

// Its deleter may have stalled behind the tombstone, and until the head is retired sessions see the
// originals.
Result<void> retire_if_deleted(Context& context, const MailboxRef& source) {
  const FreeingSpace freeing;
  const std::string key = account_key::of(source.id);
  const KeyValues found = TRY(Account(context, source.account).read({key})).keys;
  if (!found.contains(key)) return {};
  const bool is_deleted =
      TRY(codec::decode<MailboxEntry>(found.at(key))).state == MailboxEntry::State::deleted;
  return is_deleted ? retire_mailbox(context, source) : Result<void>();
}

}  // namespace

Result<FollowUp> follow_commit(Account& account, const Intent& intent, const Messages& added,
                               std::span<const Message> kept) {
  std::set<std::pair<BlobId, Holder>> spared;
  for (const Message& message : kept) spared.insert(message.holding().key());
  std::map<std::pair<BlobId, Holder>, Uid> in_use;
  for (const auto& [uid, message] : added) in_use[message.holding().key()] = uid;
  std::vector<Holding> unused;
  std::map<Uid, Uid> moved;
  for (std::size_t i = 0; i < intent.holdings.size(); ++i) {
    const auto copy = in_use.find(intent.holdings[i].key());
    if (copy == in_use.end()) {
      if (!spared.contains(intent.holdings[i].key())) unused.push_back(intent.holdings[i]);
    } else if (intent.moves_from) {
      moved[intent.moves_from->uids.at(i)] = copy->second;
    }
  }
  TRY(release_holders(account.context(), account.id(), unused));
  if (intent.moves_from && !moved.empty()) {
    const Result<FollowUp> gone = expunge_originals(account, intent, intent.moves_from->mailbox, moved);
    if (failed_with(gone, Errc::not_found))
      TRY(tolerate(Errc::no_account, retire_if_deleted(account.context(), intent.moves_from->mailbox)));
    return failed_with(gone, Errc::no_account) || failed_with(gone, Errc::not_found) ? FollowUp::complete
                                                                                     : gone;
  }
  if (added.empty()) return FollowUp::complete;
  for (const auto& [mailbox, floor] : intent.also_into) {
    TRY(tolerate(Errc::not_found, ensure_copy(account, intent, added.begin()->second, mailbox)));
  }
  return FollowUp::complete;
}

}  // namespace restante::mail
