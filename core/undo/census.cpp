#include "core/undo/census.h"

#include <set>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"

namespace restante::undo {
namespace {

constexpr int max_census_rounds = 16;

}  // namespace

// A message that leaves before it is read leaves a gap among the new UIDs. It may have moved to a mailbox
// that this round has passed, so another follows.
Result<void> Census::catch_up() {
  for (int round = 0; round < max_census_rounds; ++round) {
    bool has_met_all = true;
    for (const mail::MailboxEntry& entry : TRY(find_changed())) {
      const Result<bool> is_whole = look_at(entry);
      TRY(tolerate(Errc::not_found, is_whole));
      has_met_all = has_met_all && is_whole == true;
    }
    if (has_met_all) return {};
  }
  return fail(Errc::busy, "the account's mail keeps moving");
}

Result<std::vector<mail::MailboxEntry>> Census::find_changed() {
  const mail::Changes changes = TRY(changes_since(account_, position_));
  position_ = changes.position;
  if (changes.resynchronise) return list_mailboxes(account_);
  std::set<mail::MailboxId> changed;
  for (const mail::LogEntry& entry : changes.entries) changed.insert(entry.mailbox);
  std::vector<mail::MailboxEntry> entries;
  for (const mail::MailboxId& id : changed) {
    Result<mail::MailboxEntry> entry = account_.read_entry(id);
    TRY(tolerate(Errc::not_found, entry));
    entries.push_back(
        std::move(entry).value_or(mail::MailboxEntry{.id = id, .state = mail::MailboxEntry::State::deleted}));
  }
  return entries;
}

Result<bool> Census::look_at(const mail::MailboxEntry& entry) {
  // Its mail may have been moved out just before.
  if (entry.state != mail::MailboxEntry::State::active) return !deleted_.insert(entry.id).second;
  const mail::MailboxRef ref{account_.id(), entry.id};
  const mail::Uid first = met_[entry.id] + 1;
  if (TRY(mail::Mailbox(account_.context(), ref).read_header()).uid_next <= first) return true;
  mail::MailboxView view = TRY(mail::MailboxView::open(account_.context(), ref));
  std::uint64_t met = 0;
  TRY(view.visit(mail::UidSet::from(first), [&](const mail::Messages& batch) -> Result<void> {
    met += batch.size();
    TRY(sleep_for(0s));
    return visit_(entry, batch);
  }));
  met_[entry.id] = view.header().uid_next - 1;
  return met == view.header().uid_next - first;
}

void Census::pass_over(const mail::MailboxId& mailbox, const mail::UidSet& uids) {
  mail::Uid& last = met_[mailbox];
  if (!uids.empty() && uids.ranges().front().first == last + 1) last = uids.ranges().front().second;
}

}  // namespace restante::undo
