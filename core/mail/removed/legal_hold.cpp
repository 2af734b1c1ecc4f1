#include "core/mail/removed/legal_hold.h"

#include "core/mail/account/directory.h"
#include "core/mail/removed/expiry.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/sharing/sharing.h"

namespace restante::mail {

Result<void> set_legal_hold(Account& account, bool is_held) {
  const FreeingSpace freeing;  // A full store is where it is needed most.
  TRY(create_area(account));
  std::string name;
  TRY(account.update([&](AccountEdit& edit) -> Result<void> {
    if (edit.header.closed) return edit.check_open();
    name = edit.header.name;
    edit.header.is_held = is_held;
    edit.draft.force_write();  // So that no earlier call, which has stalled, lands on top of this one.
    return {};
  }));
  TRY(edit_area(account, [&](AreaEdit& edit) -> Result<void> {
    edit.header.is_held = TRY(account.read_header()).is_held;  // A rival may have had the last word there.
    edit.draft.force_write();
    return {};
  }));
  if (is_held && account.id() != public_account) {
    TRY(Directory(account.context()).amend(name, [&](const NameRecord& entry) -> Result<void> {
      return entry.is_active_for(account.id()) ? Result<void>()
                                               : fail(Errc::no_account, "the account is gone");
    }));
  }
  if (!is_held) TRY(tidy_area(account));
  return account.context().store().sync();
}

// Damage to one must not keep an account from being purged.
Result<void> check_not_held(Account& account) {
  const Result<AccountHeader> header = account.read_header();
  TRY(tolerate(Errc::no_account, tolerate(Errc::corrupt, header)));
  const Result<AreaHeader> area = read_area_header(account);
  TRY(tolerate(Errc::no_account, tolerate(Errc::corrupt, area)));
  return (header && header->is_held) || (area && area->is_held) ? under_legal_hold() : Result<void>();
}

std::unexpected<Error> under_legal_hold() { return fail(Errc::denied, "the account is on legal hold"); }

}  // namespace restante::mail
