#include "core/access/catalog.h"

#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/sharing.h"

namespace restante::access {
namespace {

// An account name can hold the separator, and never a '+'.
std::string swap_slashes(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

// Another's account that has gone is a mailbox that has gone.
template <class T>
Result<T> of_another(Result<T> result) {
  return failed_with(result, Errc::no_account) ? mail::no_such_mailbox() : std::move(result);
}

// What the principal's names for the mailboxes of `owner` begin with.
std::string prefix_of(const Principal& principal, const mail::AccountId& owner,
                      const std::string& owner_name) {
  if (owner == principal.id()) return "";
  if (owner == mail::public_account) return std::string(public_root) + '/';
  return shared_prefix_of(owner_name);
}

Mailbox without_rights(const Principal& principal, std::string name, std::string stored_name,
                       const mail::MailboxRef& ref) {
  const bool is_own = ref.account == principal.id();
  return {.name = std::move(name),
          .stored_name = std::move(stored_name),
          .ref = ref,
          .is_own = is_own,
          .has_private_seen = !is_own && ref.account == mail::public_account};
}

ListedMailbox as_listed(const Principal& principal, const mail::AccountId& owner, const std::string& prefix,
                        mail::MailboxEntry entry) {
  Mailbox mailbox = without_rights(principal, prefix + entry.name, entry.name, {owner, entry.id});
  mailbox.rights = rights_of(principal, owner, entry);
  if (!mailbox.is_own) entry.uses.clear();  // A client would file its own mail there.
  return {std::move(mailbox), std::move(entry)};
}

Result<void> check_found(const Mailbox& mailbox, Action action) {
  return mailbox.allows(Action::know_of) || (action == Action::post && mailbox.allows(action))
             ? mailbox.require(action)
             : mail::no_such_mailbox();
}

Result<void> add_mailboxes(Principal& principal, const mail::AccountId& owner,
                           std::vector<ListedMailbox>& all) {
  mail::Account account(principal.context(), owner);
  mail::Account::State state = TRY(
      principal.context().turns().take(principal.id(), [&] { return account.read_state_despite_damage(); }));
  if (state.header.closed) return {};
  const std::string prefix = prefix_of(principal, owner, state.header.name);
  std::set<mail::MailboxId> changing;
  for (const mail::Intent& intent : state.intents) changing.insert(intent.mailbox);
  for (mail::MailboxEntry& entry : state.mailboxes) {
    if (entry.state != mail::MailboxEntry::State::active) continue;
    ListedMailbox listed = as_listed(principal, owner, prefix, std::move(entry));
    listed.is_changing = changing.contains(listed.ref.id);
    if (listed.allows(Action::list)) all.push_back(std::move(listed));
  }
  return {};
}

void assign_usual_uses(std::vector<ListedMailbox>& all) {
  for (const char* use : special_uses) {
    const auto named = std::ranges::find(all, use, &ListedMailbox::name);
    if (named == all.end() || !named->entry.uses.empty()) continue;
    if (std::ranges::none_of(all, [&](const ListedMailbox& it) { return it.entry.uses.contains(use); }))
      named->entry.uses = {use};
  }
}

}  // namespace

bool is_personal(std::string_view name) {
  return !mail::is_at_or_under(name, shared_root) && !mail::is_at_or_under(name, public_root);
}

std::string shared_prefix_of(const std::string& owner_name) {
  return std::string(shared_root) + '/' + swap_slashes(owner_name, '/', '+') + '/';
}

std::string_view parent_of(std::string_view name) {
  return name.contains('/') ? name.substr(0, name.rfind('/')) : "";
}

Result<Place> find_place(Principal& principal, const std::string& name) {
  if (is_personal(name)) return Place{principal.account, name};
  std::string_view rest = name;
  if (take_until(rest, '/') == public_root)
    return Place{{principal.context(), mail::public_account}, std::string(rest)};
  const std::string owner = swap_slashes(std::string(take_until(rest, '/')), '+', '/');
  const mail::AccountId id = TRY(mail::Directory(principal.context()).find(owner)).account;
  if (id == principal.id()) return mail::no_such_mailbox();
  return Place{{principal.context(), id}, std::string(rest)};
}

Result<void> refresh_rights(Principal& principal, Mailbox& mailbox) {
  if (mailbox.is_own) {
    mailbox.rights = mail::Rights::all();
    return {};
  }
  const mail::MailboxEntry entry =
      TRY(of_another(mail::Account(principal.context(), mailbox.ref.account).read_entry(mailbox.ref.id)));
  mailbox.rights = rights_of(principal, mailbox.ref.account, entry);
  return {};
}

Result<Mailbox> find_mailbox(Principal& principal, const std::string& name, Action action) {
  Place place = TRY(find_place(principal, name));
  const Result<mail::MailboxRef> found = mail::find_mailbox(place.owner, place.name);
  Mailbox mailbox =
      without_rights(principal, name, place.name, TRY(is_personal(name) ? found : of_another(found)));
  TRY(refresh_rights(principal, mailbox));
  TRY(check_found(mailbox, action));
  return mailbox;
}

Result<Mailbox> find_target(Principal& principal, const std::string& name) {
  Result<Mailbox> target = find_mailbox(principal, name, Action::insert);
  return failed_with(target, Errc::not_found) ? refuse(Refusal::no_target, "No such mailbox")
                                              : std::move(target);
}

Result<ListedMailbox> get_mailbox(Principal& principal, const mail::MailboxRef& ref, Action action) {
  if (ref.account == principal.id())
    return as_listed(principal, ref.account, "", TRY(principal.account.read_entry(ref.id)));
  mail::Account owner(principal.context(), ref.account);
  const std::string prefix = prefix_of(principal, ref.account, TRY(of_another(owner.read_header())).name);
  ListedMailbox mailbox =
      as_listed(principal, ref.account, prefix, TRY(of_another(owner.read_entry(ref.id))));
  TRY(check_found(mailbox, action));
  return mailbox;
}

Result<ListedMailbox> find_own_mailbox(Principal& principal, const std::string& stored_name) {
  return get_mailbox(principal, TRY(mail::find_mailbox(principal.account, stored_name)), Action::know_of);
}

Result<std::vector<ListedMailbox>> list_own_mailboxes(Principal& principal) {
  std::vector<ListedMailbox> all;
  TRY(add_mailboxes(principal, principal.id(), all));
  return all;
}

Result<std::vector<ListedMailbox>> list_shared_mailboxes(Principal& principal) {
  std::vector<mail::AccountId> owners = TRY(list_sharers(principal.account));
  owners.push_back(mail::public_account);
  std::vector<ListedMailbox> all;
  for (const mail::AccountId& owner : owners)
    TRY(tolerate(
        Errc::corrupt,
        tolerate(Errc::no_account, add_mailboxes(principal, owner, all))));  // Not the grantee's trouble.
  return all;
}

Result<std::vector<ListedMailbox>> list_mailboxes(Principal& principal, bool only_own) {
  std::vector<ListedMailbox> all = TRY(list_own_mailboxes(principal));
  assign_usual_uses(all);
  if (!only_own) std::ranges::move(TRY(list_shared_mailboxes(principal)), std::back_inserter(all));
  return all;
}

}  // namespace restante::access
