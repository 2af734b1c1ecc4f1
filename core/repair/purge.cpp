#include "core/repair/purge.h"

#include "core/coord/removal.h"
#include "core/mail/account/account_name.h"
#include "core/mail/mailbox/destruction.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/repair/inventory.h"

namespace restante::repair {
namespace {

using State = mail::NameRecord::State;

Result<void> empty_out(mail::Account& account, mail::ObjectOwners object_owners) {
  mail::Context& context = account.context();
  const mail::Account::State state = TRY(account.read_state());
  for (const mail::MailboxEntry& entry : state.mailboxes)
    TRY(destroy_mailbox(context, {account.id(), entry.id}));
  std::vector<mail::Blob> blobs;
  for (const mail::Intent& intent : state.intents) {
    for (const mail::Holding& holding : intent.holdings) blobs.push_back(holding.blob);
  }
  for (const auto& [id, record] : TRY(read_holder_records(account))) blobs.push_back(record.blob);
  TRY(remove_blobs(context.store(), account.id(), blobs));
  return coord::remove_objects(context.store(), TRY(loose_objects_of(account, object_owners)));
}

}  // namespace

Result<void> purge_user(mail::Context& context, mail::ObjectOwners object_owners, std::string_view name) {
  const std::string canonical = TRY(mail::canonical_account_name(name));
  const mail::NameRecord entry = TRY(mail::Directory(context).read_entry(canonical));
  if (entry.state != State::active && entry.state != State::purging)
    return fail(Errc::not_found, "there is no such user");
  return purge_entry(context, object_owners, canonical, entry);
}

//   After        Durable                     A reader sees                Who cleans up
//   1 withdraw   the entry, "purging"        no such user                 a purge or scrub, from step 2
//   2 close      and the account, closed     sessions can change nothing  the same
//   3 empty      mailboxes and blobs gone    no such mailbox              the same
//   4 tombstone  the account's header alone  the same                     the same
//   5 free       the entry, "purged"         a name that can be added     a sweep, after late writes
Result<void> purge_entry(mail::Context& context, mail::ObjectOwners object_owners, const std::string& name,
                         mail::NameRecord entry) {
  mail::Directory directory(context);
  if (entry.state != State::purging) {
    entry = TRY(directory.replace_entry(
        name, entry,
        {.account = entry.account, .state = State::purging, .last_uid_validity = entry.last_uid_validity}));
  }
  mail::Account account(context, entry.account);
  // An add may have died, or may be stalled, before it made the object that is to be the tombstone.
  if (failed_with(account.read_header(), Errc::no_account))
    TRY(account.create(name, entry.last_uid_validity));
  TRY(account.update([](mail::AccountEdit& edit) -> Result<void> {
    edit.header.closed = true;
    return {};
  }));
  for (mail::ObjectOwner* object_owner : object_owners) TRY(object_owner->forget(account));
  TRY(empty_out(account, object_owners));
  std::uint32_t last_uid_validity = 0;
  TRY(account.update([&](mail::AccountEdit& edit) -> Result<void> {
    last_uid_validity = edit.header.uid_validity;
    TRY(edit.draft.erase_all());
    edit.header = {.closed = true, .uid_validity = last_uid_validity};
    edit.draft.put(mail::account_key::header, edit.header);
    return {};
  }));
  TRY(directory.replace_entry(name, entry,
                              {.account = entry.account, .last_uid_validity = last_uid_validity}));
  return {};
}

Result<std::vector<ObjectId>> loose_objects_of(mail::Account& account, mail::ObjectOwners object_owners) {
  std::vector<ObjectId> objects;
  for (std::uint32_t page = TRY(account.read_header()).page; page > 0; --page)
    objects.push_back(holder_page(account.id(), page));
  for (const mail::MailboxId& folder : TRY(list_marked_folders(account)))
    objects.push_back(seen_marks_object(account.id(), folder));
  for (mail::ObjectOwner* object_owner : object_owners) {
    for (ObjectId& object : TRY(object_owner->objects_of(account))) objects.push_back(std::move(object));
  }
  return objects;
}

}  // namespace restante::repair
