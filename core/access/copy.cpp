#include "core/access/copy.h"

#include "core/access/catalog.h"
#include "core/access/events.h"
#include "core/jobs/learning/transfer.h"
#include "core/mail/sharing/seen_marks.h"

namespace restante::access {
namespace {

using Transfer = decltype(mail::copy_messages);

Result<mail::Copies> transfer_by(Transfer& transfer, const Service& service, OpenMailbox& source,
                                 const mail::UidSet& uids, Mailbox target, Action on_source) {
  TRY(source.mailbox().require(on_source));
  TRY(target.require(Action::insert));
  Instant confirmed = deadline_in(0s);
  const auto permit = [&]() -> Result<void> {
    TRY(source.confirm_access());
    TRY(source.mailbox().require(on_source));
    if (target.is_own || deadline_in(0s) < confirmed + confirmation_lifetime) return {};
    confirmed = deadline_in(0s);
    TRY(refresh_rights(source.principal(), target));
    return target.require(Action::insert);
  };
  std::set<mail::Uid> seen;
  const auto flags_of = [&](const mail::Message& original) {
    mail::Flags flags = target.flag_scope().of(source.flags_of(original));
    if (target.has_private_seen && flags.has(mail::Flag::seen)) seen.insert(original.uid);
    return flags;
  };
  // Each account's history names the other's mailbox as the principal knows it.
  const bool is_foreign = source.mailbox().ref.account != target.ref.account;
  const auto name_of = [&](const Mailbox& it) { return is_foreign ? it.name : it.stored_name; };
  const mail::HistoryEvent event{
      .actor = source.principal().actor,
      .details = {{"mailbox", name_of(source.mailbox())}, {"to", name_of(target)}}};
  const mail::MailboxRef from = source.mailbox().ref;
  mail::Copies copies = TRY(jobs::learning::transfer_and_teach(
      service.mail, service.learning, from, uids, target.ref, [&](const mail::UidSet& chosen) {
        return transfer(service.mail, from, chosen, target.ref, flags_of, permit, event);
      }));

  mail::UidSet made;
  mail::UidSet marks;
  for (const auto& [original, copy] : copies.uids) {
    made.append(copy);
    if (seen.contains(original)) marks.append(copy);
  }
  (void)mark_arrivals_seen(source.principal().account, target.ref, marks);  // The copies are made.
  tell_listener(source.principal(), {MailEvent::Cause::copy, target, made, source.mailbox().name});
  return target.allows(Action::read) ? std::move(copies) : mail::Copies();
}

}  // namespace

Result<mail::Copies> copy_messages(const Service& service, OpenMailbox& source, const mail::UidSet& uids,
                                   const Mailbox& target) {
  return transfer_by(mail::copy_messages, service, source, uids, target, Action::read);
}

Result<mail::Copies> move_messages(const Service& service, OpenMailbox& source, const mail::UidSet& uids,
                                   const Mailbox& target) {
  return transfer_by(mail::move_messages, service, source, uids, target, Action::move_out);
}

}  // namespace restante::access
