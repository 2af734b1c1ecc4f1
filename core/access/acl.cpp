#include "core/access/acl.h"

#include "core/access/catalog.h"
#include "core/mail/account/registry.h"
#include "core/mail/sharing/sharing.h"

namespace restante::access {
namespace {
constexpr const char* anyone_name = "anyone";
}  // namespace

Result<mail::AccountId> find_grantee(const Service& service, const std::string& name) {
  if (equals_ignoring_case(name, anyone_name)) return mail::anyone;
  const Result<mail::User> user = service.users.find(name);
  if (failed_with(user, Errc::not_found)) return refuse(Refusal::no_such_user, "There is no such user");
  return TRY(user).account;
}

Result<std::vector<Grant>> read_acl(Principal& principal, const Mailbox& mailbox) {
  TRY(mailbox.require(Action::administer));
  const mail::AccountId& owner = mailbox.ref.account;
  auto acl = TRY(mail::Account(principal.context(), owner).read_entry(mailbox.ref.id)).acl;
  if (owner != mail::public_account) acl[owner] = mail::Rights::all();
  std::vector<Grant> grants;
  for (const auto& [id, rights] : acl) {
    const mail::AccountHeader grantee = id == mail::anyone
                                            ? mail::AccountHeader{.name = anyone_name}
                                            : TRY(mail::Account(principal.context(), id).read_header());
    if (!grantee.closed) grants.push_back({grantee.name, rights, id == owner});
  }
  return grants;
}

Result<void> change_rights(Principal& principal, const Mailbox& mailbox, const mail::AccountId& grantee,
                           const std::function<mail::Rights(mail::Rights)>& change) {
  TRY(mailbox.require(Action::administer));
  if (grantee == mailbox.ref.account) {
    if (change(mail::Rights::all()) == mail::Rights::all()) return {};
    return refuse(Refusal::impossible, "The owner keeps all rights");
  }
  mail::Account owner(principal.context(), mailbox.ref.account);
  const auto acl = TRY(owner.read_entry(mailbox.ref.id)).acl;
  const mail::Rights after = change(acl.contains(grantee) ? acl.at(grantee) : mail::Rights());
  const std::string name = grantee == mail::anyone ? anyone_name
                                                   : mail::Account(principal.context(), grantee)
                                                         .recall_header()
                                                         .value_or(mail::AccountHeader{.name = grantee.hex()})
                                                         .name;
  owner = owner.noting(
      principal.event(mail::HistoryEvent::Kind::rights,
                      {{"mailbox", mailbox.stored_name}, {"grantee", name}, {"rights", after.text()}}));
  return edit_rights(owner, mailbox.ref.id, grantee, change);
}

Result<void> move_subscriptions(mail::Context& context, const std::string& former_name,
                                const mail::User& owner) {
  std::set<mail::AccountId> grantees;
  for (const mail::MailboxEntry& entry : TRY(mail::Account(context, owner.account).read_state()).mailboxes) {
    for (const auto& [id, rights] : entry.acl) grantees.insert(id);
  }
  grantees.erase(mail::anyone);
  const std::string before = shared_prefix_of(former_name);
  const auto move = [&](mail::Account grantee) -> Result<void> {
    for (const std::string& name : TRY(list_subscriptions(grantee))) {
      if (!name.starts_with(before)) continue;
      TRY(set_subscribed(grantee, shared_prefix_of(owner.name) + name.substr(before.size()), true));
      TRY(set_subscribed(grantee, name, false));
    }
    return {};
  };
  for (const mail::AccountId& id : grantees) TRY(tolerate(Errc::no_account, move({context, id})));
  return {};
}

}  // namespace restante::access
