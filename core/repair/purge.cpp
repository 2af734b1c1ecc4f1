#include "core/repair/purge.h"

#include "core/coord/listing.h"
#include "core/coord/removal.h"
#include "core/mail/account/identity.h"
#include "core/mail/account/kicks.h"
#include "core/mail/account/renaming.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/destruction.h"
#include "core/mail/pack/packer.h"
#include "core/mail/removed/legal_hold.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/repair/inventory.h"
#include "core/repair/salvage/account_salvage.h"

namespace restante::repair {
namespace {

using State = mail::NameRecord::State;

Result<void> empty_out(mail::Account& account, mail::ObjectOwners object_owners) {
  mail::Context& context = account.context();
  const mail::Account::State state = TRY(account.read_state());
  for (const mail::MailboxEntry& entry : state.mailboxes) TRY(destroy_mailbox(account, entry));
  std::vector<mail::Blob> blobs;
  for (const mail::Intent& intent : state.intents) {
    for (const mail::Holding& holding : intent.holdings) blobs.push_back(holding.blob);
  }
  const auto add_blobs = [&](std::uint64_t, const mail::RemovedMail& removed) -> Result<void> {
    for (const mail::Message& message : removed.messages) blobs.push_back(message.blob);
    return {};
  };
  const mail::AreaState area = TRY(visit_removed(account, add_blobs));
  for (const mail::Drop& drop : area.drops) {
    for (const mail::Holding& holding : drop.holdings) blobs.push_back(holding.blob);
  }
  for (const auto& [id, record] : TRY(read_holder_records(account))) blobs.push_back(record.blob);
  TRY(remove_blobs(context.store(), account.id(), blobs));
  const PackedPages pages = TRY(read_packed_pages(account));
  for (const auto& [number, page] : pages) TRY(remove_blobs(context.store(), account.id(), page.work.loose));
  TRY(coord::remove_objects(context.store(), packs_in(account.id(), pages)));
  return coord::remove_objects(context.store(), TRY(loose_objects_of(account, object_owners)));
}

// For an account that can no longer say what it has.
Result<void> remove_all_listed(mail::Account& account) {
  ObjectStore& store = account.context().store();
  for (const Pool pool : {Pool::data, Pool::index}) {
    std::vector<ObjectId> objects;
    TRY(coord::for_each_object(store, {.pool = pool, .space = account.id().hex()},
                               [&](const ObjectId& object) -> Result<void> {
                                 if (object.name != account_object(account.id()).name)
                                   objects.push_back(object);
                                 return {};
                               }));
    TRY(coord::remove_objects(store, objects));
  }
  return {};
}

}  // namespace

Result<void> purge_user(mail::Context& context, mail::ObjectOwners object_owners, std::string_view name) {
  const std::string canonical = TRY(mail::Directory(context).stored_name(name));
  const mail::NameRecord entry = TRY(mail::Directory(context).read_entry(canonical));
  if (entry.state == State::purged) return fail(Errc::not_found, "there is no such user");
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
  const FreeingSpace freeing;
  mail::Directory directory(context);
  if (entry.state != State::purging) {
    const mail::AccountId doomed = entry.account;
    entry = TRY(finish_renames(context, name, entry));
    if (entry.successor || entry.account != doomed) return fail(Errc::not_found, name + " has been renamed");
    if (entry.state == State::purged) return {};
    // After the entry was read, which a hold changes. An account that is only being made has none.
    if (mail::Account account(context, doomed); entry.state == State::active) TRY(check_not_held(account));
    entry = TRY(directory.replace_entry(
        name, entry,
        {.account = entry.account, .state = State::purging, .last_uid_validity = entry.last_uid_validity}));
  }
  mail::Account account(context, entry.account);
  // An add may have died, or may be stalled, before it made the object that is to be the tombstone.
  const Result<void> inspected = inspect_account(account);
  if (failed_with(inspected, Errc::no_account)) TRY(account.create(name, entry.last_uid_validity));
  if (failed_with(inspected, Errc::corrupt)) TRY(salvage_account(account, name, object_owners));
  bool may_have_orphans = false;
  TRY(account.update([&](mail::AccountEdit& edit) -> Result<void> {
    may_have_orphans = edit.header.may_have_orphans();
    edit.header.closed = true;
    return {};
  }));
  mail::signal_sessions(context, name);
  for (mail::ObjectOwner* object_owner : object_owners) TRY(object_owner->forget(account));
  const Result<void> emptied = empty_out(account, object_owners);
  TRY(failed_with(emptied, Errc::corrupt) || may_have_orphans ? remove_all_listed(account) : emptied);

  const std::uint32_t last_uid_validity = TRY(leave_tombstone(account));
  TRY(directory.replace_entry(name, entry,
                              {.account = entry.account, .last_uid_validity = last_uid_validity}));
  return {};
}

Result<std::uint32_t> leave_tombstone(mail::Account& account) {
  mail::Context& context = account.context();
  mail::AccountHeader tombstone{.closed = true};
  TRY(coord::salvage(
      context.store(), context.ports().random, account_object(account.id()), [&](coord::Remains& remains) {
        tombstone.uid_validity =
            remains.find<mail::AccountHeader>(mail::account_key::header).value_or(tombstone).uid_validity;
        remains.values.clear();
        remains.put(mail::account_key::header, tombstone);
        return true;
      }));
  return tombstone.uid_validity;
}

Result<std::vector<ObjectId>> loose_objects_of(mail::Account& account, mail::ObjectOwners object_owners) {
  std::vector<ObjectId> objects{identity_object(account.id()), area_object(account.id()),
                                history_object(account.id()), mail::packing_marks_object(account.id())};
  for (const std::uint32_t page : holder_pages_of(TRY(account.read_header())).list())
    objects.push_back(holder_page(account.id(), page));
  for (const mail::MailboxId& folder : TRY(list_marked_folders(account)))
    objects.push_back(seen_marks_object(account.id(), folder));
  for (mail::ObjectOwner* object_owner : object_owners) {
    for (ObjectId& object : TRY(object_owner->objects_of(account))) objects.push_back(std::move(object));
  }
  return objects;
}

}  // namespace restante::repair
