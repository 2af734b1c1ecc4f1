#include "core/mail/sequel.h"

#include <algorithm>

#include "core/mail/copy.h"
#include "core/mail/expunge.h"
#include "core/mail/mailbox_view.h"

namespace restante::mail {
namespace {

constexpr int max_looks = 8;

bool has_blob(const Messages& messages, const BlobId& blob) {
  return std::ranges::any_of(messages, [&](const auto& entry) { return entry.second.blob.id == blob; });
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
      found = found || has_blob(batch, original.blob.id);
      return {};
    }));
    if (found) return {};
    const std::string key = account_key::of(intent.id);
    if (!TRY(account.read({key})).keys.contains(key)) break;

    bool is_outdated = false;
    const auto still_wanted = [&](MailboxEdit& edit) -> Result<bool> {
      is_outdated = edit.header().removals != view.header().removals ||
                    has_blob(TRY(edit.find(UidSet::from(view.header().uid_next))), original.blob.id);
      return !is_outdated;
    };
    const Result<Copies> copies =
        copy_if(context, {account.id(), intent.mailbox}, original.uid, view.ref(), still_wanted);
    // Only the target's absence counts as done.
    if (failed_with(copies, Errc::not_found)) TRY(Mailbox(context, view.ref()).read_header());
    TRY(tolerate(Errc::not_found, copies));
    if (copies && !copies->uids.empty()) return {};
    if (!is_outdated) break;
  }
  return fail(Errc::cancelled, "the delivery could not reach all its mailboxes");
}

}  // namespace

Result<void> follow_commit(Account& account, const Intent& intent, const Messages& added) {
  std::set<std::pair<BlobId, Holder>> in_use;
  for (const auto& [uid, message] : added) in_use.insert(message.holding().key());
  std::vector<Holding> unused;
  UidSet moved;
  for (std::size_t i = 0; i < intent.holdings.size(); ++i) {
    if (!in_use.contains(intent.holdings[i].key())) {
      unused.push_back(intent.holdings[i]);
    } else if (intent.moves_from) {
      moved.append(intent.moves_from->uids.at(i));
    }
  }
  TRY(release_holders(account.context(), account.id(), unused));
  if (intent.moves_from && !moved.empty()) {
    const Result<UidSet> gone =
        expunge_deferred(account.context(), intent.moves_from->mailbox, moved, Expunge::all);
    if (!failed_with(gone, Errc::closed)) TRY(tolerate(Errc::not_found, gone));
  }
  if (added.empty()) return {};
  for (const auto& [mailbox, floor] : intent.also_into) {
    TRY(tolerate(Errc::not_found, ensure_copy(account, intent, added.begin()->second, mailbox)));
  }
  return {};
}

}  // namespace restante::mail
