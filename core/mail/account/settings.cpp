#include "core/mail/account/settings.h"

namespace restante::mail {
namespace {

Result<void> amend_entry(Account& account, const MailboxId& mailbox,
                         const std::function<void(MailboxEntry&)>& amend) {
  return account.update_durably([&](AccountEdit& edit) -> Result<void> {
    const MailboxEntry before = TRY(edit.open_mailbox(mailbox));
    MailboxEntry after = before;
    amend(after);
    edit.replace(before, after);
    return {};
  });
}

Lock lock_for(const Context& context, Duration lifetime) { return {context.id(), context.now(), lifetime}; }

}  // namespace

Result<void> set_quota(Account& account, const Usage& quota) {
  return account.update_durably([&](AccountEdit& edit) -> Result<void> {
    edit.header.quota = quota;
    return {};
  });
}

Result<void> set_counted(Account& account, const MailboxId& mailbox, bool counts) {
  return amend_entry(account, mailbox, [&](MailboxEntry& entry) { entry.counts = counts; });
}

Result<void> set_uses(Account& account, const MailboxId& mailbox, const std::set<std::string>& uses) {
  return amend_entry(account, mailbox, [&](MailboxEntry& entry) { entry.uses = uses; });
}

Result<void> lock_account(Account& account, Duration lifetime) {
  return account.update_durably([&](AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    edit.header.lock = lock_for(edit.context, lifetime);
    edit.is_news = true;
    return {};
  });
}

Result<void> lock_mailbox(Account& account, const MailboxId& mailbox, Duration lifetime) {
  return amend_entry(account, mailbox,
                     [&](MailboxEntry& entry) { entry.lock = lock_for(account.context(), lifetime); });
}

}  // namespace restante::mail
