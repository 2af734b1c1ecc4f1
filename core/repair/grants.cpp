#include "core/repair/grants.h"

#include "core/mail/account/registry.h"
#include "core/mail/sharing/sharing.h"

namespace restante::repair {

Result<void> reconcile_grants(mail::Account& owner, const std::string& name, Report& report,
                              bool drops_stale) {
  std::map<mail::AccountId, std::vector<mail::MailboxEntry>> grants;
  for (const mail::MailboxEntry& entry : TRY(list_mailboxes(owner))) {
    for (const auto& [grantee, rights] : entry.acl) {
      if (grantee != mail::anyone && grantee != owner.id())
        grants[grantee].push_back({.id = entry.id, .name = entry.name});
    }
  }
  for (const auto& [id, mailboxes] : grants) {
    mail::Account grantee(owner.context(), id);
    const Result<mail::AccountHeader> header = grantee.read_header();
    if (!drops_stale && (!header || header->closed)) continue;
    if (!header) {
      report.add_failure(name, fail("the grantee " + id.hex(), header.error()));
    } else if (header->closed) {
      for (const mail::MailboxEntry& mailbox : mailboxes) {
        report.add({name, "stale_grant", "to a purged account, on " + mailbox.name},
                   [&] { return set_rights(owner, mailbox.id, grantee.id(), {}); });
      }
    } else if (owner.id() != mail::public_account &&
               std::ranges::count(TRY(list_sharers(grantee)), owner.id()) == 0) {
      report.add({name, "unlisted_grant", "to " + header->name},
                 [&] { return add_sharer(grantee, owner.id()); });
    }
  }
  return {};
}

}  // namespace restante::repair
