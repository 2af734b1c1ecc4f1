#include "core/access/quota.h"

#include "core/mail/account/settings.h"

namespace restante::access {

Result<Quota> read_quota(Principal& principal) {
  const mail::AccountHeader header = TRY(principal.account.read_header());
  return Quota{header.used + header.reserved, header.quota};
}

Result<void> set_quota(Principal& principal, const mail::Usage& limit) {
  TRY(principal.require_master());
  mail::Account account = principal.account.noting(
      principal.event(mail::HistoryEvent::Kind::admin, {{"operation", "set_quota"},
                                                        {"bytes", std::to_string(limit.bytes)},
                                                        {"messages", std::to_string(limit.messages)}}));
  return mail::set_quota(account, limit);
}

Result<bool> counts_against_quota(Principal& principal, const Mailbox& mailbox) {
  return TRY(mail::Account(principal.context(), mailbox.ref.account).read_entry(mailbox.ref.id)).counts;
}

}  // namespace restante::access
