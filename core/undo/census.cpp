#include "core/undo/census.h"

#include <set>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"

namespace restante::undo {
namespace {

constexpr int max_census_rounds = 16;
constexpr std::size_t heads_at_once = 16;

Result<void> finish_removals_of(mail::Account& account, const mail::MailboxEntry& entry) {
  if (entry.state == mail::MailboxEntry::State::creating) return {};
  mail::Mailbox mailbox(account.context(), {account.id(), entry.id});
  std::optional<std::uint64_t> removals;
  for (int round = 0; round < max_census_rounds; ++round) {
    const Result<mail::MailboxHeader> header =
        entry.state == mail::MailboxEntry::State::active ? mailbox.read_header() : mail::no_such_mailbox();
    if (failed_with(header, Errc::not_found)) return resolve_mailbox(account, entry.id);
    if (TRY(header).released >= removals.emplace(removals.value_or(header->removals))) return {};
    TRY(mailbox.fold());
  }
  return fail(Errc::busy, "an expunge does not come to its end");
}

}  // namespace

// A message that leaves before it is read leaves a gap among the new UIDs. It may have moved to a mailbox
// that this round has passed, so another follows.
Result<void> Census::catch_up() {
  for (int round = 0; round < max_census_rounds; ++round) {
    const mail::Account::State state = TRY(account_.read_state());
    std::set<mail::MailboxId> changing;
    for (const mail::Intent& intent : state.intents) changing.insert(intent.mailbox);

    bool has_met_all = true;
    for (const mail::MailboxEntry& entry : state.mailboxes) {
      if (entry.state != mail::MailboxEntry::State::active) continue;
      if (entry.usage_as_of <= seen_[entry.id].modseq && !changing.contains(entry.id)) continue;
      const Result<bool> is_whole = look_at(entry);
      TRY(tolerate(Errc::not_found, is_whole));
      has_met_all = has_met_all && is_whole == true;
    }
    if (has_met_all) return {};
  }
  return fail(Errc::busy, "the account's mail keeps moving");
}

Result<bool> Census::look_at(const mail::MailboxEntry& entry) {
  const mail::MailboxRef ref{account_.id(), entry.id};
  const mail::Uid first = seen_[entry.id].uid_next;
  if (const mail::MailboxHeader header = TRY(mail::Mailbox(account_.context(), ref).read_header());
      header.uid_next <= first) {
    seen_[entry.id].modseq = header.modseq;
    return true;
  }
  mail::MailboxView view = TRY(mail::MailboxView::open(account_.context(), ref));
  std::uint64_t met = 0;
  TRY(view.visit(mail::UidSet::from(first), [&](const mail::Messages& batch) -> Result<void> {
    met += batch.size();
    TRY(sleep_for(0s));
    return visit_(entry, batch);
  }));
  seen_[entry.id] = {view.header().uid_next, view.header().modseq};
  return met == view.header().uid_next - first;
}

void Census::pass_over(const mail::MailboxId& mailbox, const mail::UidSet& uids) {
  mail::Uid& next = seen_[mailbox].uid_next;
  if (!uids.empty() && uids.ranges().front().first == next) next = uids.ranges().front().second + 1;
}

Result<void> finish_removals(mail::Account& account) {
  const std::vector<mail::MailboxEntry> entries = TRY(account.read_state()).mailboxes;
  return for_each_index(entries.size(), heads_at_once,
                        [&](std::size_t i) { return finish_removals_of(account, entries[i]); });
}

}  // namespace restante::undo
