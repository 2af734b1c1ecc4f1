#include "core/access/hierarchy.h"

#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/copy.h"
#include "core/wire/imap_text.h"

namespace restante::access {
namespace {

template <class T>
Result<T> refusing_bad_names(Result<T> done) {
  return failed_with(done, Errc::invalid) ? refuse(Refusal::bad_name, done.error().message) : std::move(done);
}

std::unexpected<Error> uses_are_personal() {
  return refuse(Refusal::bad_use, "Only your own mailboxes have uses");
}

// Returns the entry of the nearest ancestor that the principal knows of.
Result<mail::MailboxEntry> check_new_name(Principal& principal, const NewName& name) {
  TRY(check_name(name));
  for (std::string_view above = parent_of(name.text); !above.empty(); above = parent_of(above)) {
    const Result<Mailbox> parent = find_mailbox(principal, std::string(above), Action::create_under);
    if (failed_with(parent, Errc::not_found)) continue;
    Result<mail::MailboxEntry> entry =
        mail::Account(principal.context(), TRY(parent).ref.account).read_entry(parent->ref.id);
    if (!failed_with(entry, Errc::not_found)) return entry;  // It can be deleted between the two reads.
  }
  if (is_personal(name.text)) return mail::MailboxEntry();
  if (!principal.is_master || !mail::is_at_or_under(name.text, public_root)) return no_permission();
  TRY(mail::open_public_account(principal.context()));
  return mail::MailboxEntry();
}

Result<void> rename_at(Principal& principal, Place source, const std::optional<mail::MailboxId>& expected,
                       const NewName& to) {
  TRY(check_new_name(principal, to));
  const Place target = TRY(find_place(principal, to.text));
  if (source.owner.id() != target.owner.id())
    return refuse(Refusal::impossible, "A mailbox stays with its owner");
  const auto stays = [&](const mail::MailboxEntry& entry) {
    return !Mailbox{.rights = rights_of(principal, source.owner.id(), entry)}.allows(Action::remove);
  };
  mail::Account owner = source.owner.noting(
      principal.event(mail::HistoryEvent::Kind::rename, {{"mailbox", source.name}, {"to", target.name}}));
  return refusing_bad_names(mail::rename_mailbox(owner, source.name, target.name, expected, stays));
}

Result<void> empty_inbox_into(Principal& principal, const NewName& to) {
  TRY(check_new_name(principal, to));
  if (!is_personal(to.text)) return refuse(Refusal::impossible, "A mailbox stays with its owner");
  mail::Account owner =
      principal.account.noting(principal.event(mail::HistoryEvent::Kind::create, {{"mailbox", to.text}}));
  const mail::MailboxRef made = TRY(refusing_bad_names(mail::create_mailbox(owner, to.text)));
  TRY(move_messages(principal.context(), mail::MailboxRef::inbox_of(made.account), mail::UidSet::from(1),
                    made, nullptr, nullptr, {.actor = principal.actor, .details = {{"to", to.text}}}));
  return {};
}

}  // namespace

Result<void> check_name(const NewName& name) {
  TRY(refusing_bad_names(mail::check_mailbox_name(name.text)));
  if (name.must_be_nfc && !wire::is_nfc(name.text))
    return refuse(Refusal::bad_name, "A mailbox name is in Unicode's form NFC");
  return {};
}

Result<mail::MailboxRef> create_mailbox(Principal& principal, const NewMailbox& wanted) {
  if (!wanted.uses.empty() && !is_personal(wanted.name.text)) return uses_are_personal();
  mail::MailboxEntry model{.uses = wanted.uses};
  model.acl = TRY(check_new_name(principal, wanted.name)).acl;
  if (!wanted.inherits_acl) model.acl.clear();
  const Place place = TRY(find_place(principal, wanted.name.text));
  mail::Account owner =
      place.owner.noting(principal.event(mail::HistoryEvent::Kind::create, {{"mailbox", place.name}}));
  return refusing_bad_names(mail::create_mailbox(owner, place.name, model));
}

Result<void> delete_mailbox(Principal& principal, const Mailbox& mailbox) {
  TRY(mailbox.require(Action::remove));
  mail::Account owner = mail::Account(principal.context(), mailbox.ref.account)
                            .noting(principal.event(mail::HistoryEvent::Kind::deletion));
  return refusing_bad_names(mail::delete_mailbox(owner, mailbox.stored_name, mailbox.ref.id));
}

Result<void> rename_mailbox(Principal& principal, const Mailbox& mailbox, const NewName& to) {
  TRY(mailbox.require(Action::remove));
  return rename_at(principal, {{principal.context(), mailbox.ref.account}, mailbox.stored_name},
                   mailbox.ref.id, to);
}

Result<void> rename_by_name(Principal& principal, const std::string& from, const NewName& to) {
  if (from == mail::inbox_name) return empty_inbox_into(principal, to);
  if (is_personal(from)) return rename_at(principal, {principal.account, from}, std::nullopt, to);
  return rename_mailbox(principal, TRY(find_mailbox(principal, from, Action::remove)), to);
}

Result<void> set_uses(Principal& principal, const Mailbox& mailbox, const std::set<std::string>& uses) {
  if (!mailbox.is_own) return uses_are_personal();
  return mail::set_uses(principal.account, mailbox.ref.id, uses);
}

Result<void> set_subscribed(Principal& principal, const std::string& name, bool subscribed) {
  // Many clients unsubscribe before they delete, and an undo has to know of that.
  mail::Account account = subscribed ? principal.account
                                     : principal.account.noting(principal.event(
                                           mail::HistoryEvent::Kind::unsubscribe, {{"mailbox", name}}));
  return refusing_bad_names(mail::set_subscribed(account, name, subscribed));
}

Result<std::vector<std::string>> list_subscriptions(Principal& principal) {
  return mail::list_subscriptions(principal.account);
}

}  // namespace restante::access
