#include "core/mail/sharing/sharing.h"

#include "core/mail/removed/handover.h"

namespace restante::mail {
namespace {

constexpr std::size_t max_grantees = 1000;

struct Pointer {
  static constexpr codec::Format format{"shared folder pointer", 1};
  static auto fields(auto& self) { return std::tie(self.owner); }
  AccountId owner;
};

Result<void> set_pointer(Account& user, const AccountId& owner, bool present) {
  return user.update([&](AccountEdit& edit) -> Result<void> {
    if (present && edit.header.closed) return fail(Errc::no_account, "the grantee is being purged");
    return edit.set_listed(account_key::sharers + owner.hex(), Pointer{owner}, present);
  });
}

}  // namespace

Result<Account> open_public_account(Context& context) {
  Account account(context, public_account);
  const Result<AccountHeader> header = account.read_header();
  TRY(tolerate(Errc::no_account, header));
  if (!header) TRY(account.create("~public", 0));
  return account;
}

Rights rights_on(const AccountId& owner, const MailboxEntry& mailbox, const AccountId& user) {
  if (user == owner) return Rights::all();
  Rights rights;
  for (const AccountId& id : {user, anyone}) {
    if (mailbox.acl.contains(id)) rights.bits |= mailbox.acl.at(id).bits;
  }
  return rights;
}

//   After      Durable                             The grantee sees  Who cleans up
//   1 pointer  the owner's id in their account     nothing           a scrub, once the owner is purged
//   2 ACL      and the rights                      the mailbox       the same
//
// The pointer only says where to look, and outlives the grant. So no race can leave a grant without one.
Result<void> edit_rights(Account& owner, const MailboxId& mailbox, const AccountId& grantee,
                         const std::function<Rights(Rights)>& change) {
  if (!change({}).empty() && grantee != anyone && grantee != owner.id() && owner.id() != public_account) {
    Account user(owner.context(), grantee);
    TRY(set_pointer(user, owner.id(), true));
  }
  // The recovery area notes who could read a removed message, and the grantee could not.
  if (change({}).has('r')) TRY(finish_removals(owner, TRY(owner.read_entry(mailbox))));
  return owner.update_durably([&](AccountEdit& edit) -> Result<void> {
    const MailboxEntry before = TRY(edit.open_mailbox(mailbox));
    MailboxEntry after = before;
    after.acl[grantee] = change(after.acl[grantee]);
    if (after.acl[grantee].empty()) after.acl.erase(grantee);
    if (after.acl.size() > max_grantees) return fail(Errc::too_large, "Too many grantees");
    edit.replace(before, after);
    edit.log_change_of(mailbox);
    return {};
  });
}

Result<void> set_rights(Account& owner, const MailboxId& mailbox, const AccountId& grantee, Rights rights) {
  return edit_rights(owner, mailbox, grantee, [&](Rights) { return rights; });
}

Result<std::vector<AccountId>> list_sharers(Account& user) {
  std::vector<AccountId> owners;
  for (const Pointer& pointer : TRY(user.list<Pointer>(account_key::sharers)))
    owners.push_back(pointer.owner);
  return owners;
}

Result<void> add_sharer(Account& user, const AccountId& owner) { return set_pointer(user, owner, true); }
Result<void> drop_sharer(Account& user, const AccountId& owner) { return set_pointer(user, owner, false); }

}  // namespace restante::mail
