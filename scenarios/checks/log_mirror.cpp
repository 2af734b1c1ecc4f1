#include "scenarios/checks/log_mirror.h"

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {

Result<void> LogMirror::follow(mail::Account& account) {
  LogMirror next = *this;
  const mail::Changes changes = TRY(changes_since(account, next.position_));
  std::map<mail::MailboxId, std::string> names;
  for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) names[entry.id] = entry.name;
  std::map<mail::MailboxId, std::optional<mail::UidSet>> changed;
  for (const mail::LogEntry& entry : changes.entries) {
    std::optional<mail::UidSet>& uids = changed.try_emplace(entry.mailbox, mail::UidSet()).first->second;
    uids = uids && entry.uids ? std::optional(*uids | *entry.uids) : std::nullopt;
  }
  if (changes.resynchronise) {
    for (const auto& [id, name] : names) changed[id];
    for (const auto& [id, copy] : next.mailboxes_) changed[id];
  }
  for (const auto& [id, uids] : changed) {
    const Result<void> updated = names.contains(id) ? next.update(account, id, uids) : fail(Errc::not_found);
    TRY(tolerate(Errc::not_found, updated));
    if (!updated) next.mailboxes_.erase(id);
    if (updated && !uids) next.mailboxes_.at(id).name = names.at(id);
  }
  next.position_ = changes.position;
  *this = std::move(next);
  return {};
}

Result<void> LogMirror::update(mail::Account& account, const mail::MailboxId& id,
                               const std::optional<mail::UidSet>& uids) {
  mail::MailboxView view = TRY(mail::MailboxView::open(account.context(), {account.id(), id}));
  Copy& copy = mailboxes_[id];
  if (view.header().modseq < copy.modseq) return violation("the MODSEQ of {} has fallen", copy.name);
  const mail::UidSet stale =
      uids ? *uids : view.maybe_changed_since(copy.modseq) | TRY(view.vanished_since(copy.modseq));
  std::erase_if(copy.messages, [&](const auto& entry) { return stale.contains(entry.first); });
  copy.messages.merge(TRY(view.read(stale)));
  if (!uids) copy.modseq = view.header().modseq;
  return {};
}

Result<void> LogMirror::check(mail::Account& account) {
  TRY(follow(account));
  LogMirror fresh;
  TRY(fresh.follow(account));
  if (fresh.mailboxes_ != mailboxes_) return violation("the change log has kept quiet about a change");
  return {};
}

}  // namespace restante::scenarios
