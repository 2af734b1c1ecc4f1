#include "scenarios/checks/audit.h"

#include "core/coord/whole_read.h"
#include "core/jobs/submissions/object_owner.h"
#include "core/mail/account/account.h"
#include "core/mail/account/identity.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/pack/packed_page.h"
#include "core/mail/pack/packer.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/repair/salvage/pack_salvage.h"
#include "core/search/service.h"
#include "core/transfer/import_journal.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

struct Expected {
  std::set<ObjectId> objects;
  std::map<mail::BlobId, std::set<mail::Holder>> holders;
  bool may_have_spare_keys = false;
};

// Readers pass over such keys, so nothing else would show them.
Result<void> check_for_spare_keys(mail::Context& context, const mail::MailboxView& view) {
  namespace key = mail::mailbox_key;
  const auto keys_of = [&](const ObjectId& object, const char* prefix) -> Result<KeyValues> {
    const Result<ObjectView> read =
        coord::read_whole(context.store(), {.object = object, .scans = {{.prefix = prefix}}});
    return failed_with(read, Errc::not_found) ? KeyValues() : TRY(read).pages.front().entries;
  };
  KeyValues spare = TRY(keys_of(head_object(view.ref()), key::gaps));
  for (const auto& [number, shard] : view.header().shards) {
    spare.erase(key::numbered(key::gaps, number));
    spare.merge(TRY(keys_of(shard_object(view.ref(), number), key::messages)));
  }
  for (const mail::Uid uid : view.uids().list()) spare.erase(key::message(uid));
  return spare.empty() ? Result<void>()
                       : violation("a mailbox has the key {} to spare", spare.begin()->first);
}

Result<mail::Usage> count_mailbox(mail::Context& context, const mail::MailboxRef& ref, Expected& expected) {
  mail::MailboxView view = TRY(mail::MailboxView::open_remains(context, ref));
  const mail::MailboxHeader& header = view.header();
  mail::MailboxCounts counts;
  expected.objects.insert({head_object(ref), shard_object(ref, header.shard_of(header.uid_next))});
  for (const auto& [uid, message] : TRY(view.read(view.uids()))) {
    counts.add(message);
    expected.holders[message.blob.id].insert(message.holder);
    expected.objects.insert(shard_object(ref, header.shard_of(uid)));
    for (std::uint64_t i = 0; i < message.blob.chunk_count(); ++i)
      expected.objects.insert(chunk_object(ref.account, message.blob, i));
  }
  if (counts != header.counts() || !view.removals().empty())
    return violation("a mailbox has wrong counts, or unreleased removals");
  if (!expected.may_have_spare_keys) TRY(check_for_spare_keys(context, view));
  return counts.usage;
}

Result<void> count_removed(mail::Account account, Expected& expected) {
  expected.objects.insert({area_object(account.id()), history_object(account.id())});
  mail::Usage usage;
  const mail::AreaState area =
      TRY(visit_removed(account, [&](std::uint64_t, const mail::RemovedMail& removed) -> Result<void> {
        for (const mail::Message& message : removed.messages) {
          if (!expected.holders[message.blob.id].insert(message.holder).second &&
              !expected.may_have_spare_keys)
            return violation("the recovery area has a holder that is in use elsewhere");
          if (removed.keeping.cause != mail::Keeping::Cause::move)
            usage = usage + mail::Usage{message.blob.size, 1};
          const Result<void> read = bytes_of(account.context().store(), account.id(),
                                             message.blob)([](std::string_view) { return Result<void>(); });
          if (!read) return fail("in the recovery area", read.error());
          for (std::uint64_t i = 0; i < message.blob.chunk_count(); ++i)
            expected.objects.insert(chunk_object(account.id(), message.blob, i));
        }
        return {};
      }));
  return usage == area.header.usage && area.drops.empty()
             ? Result<void>()
             : violation("the recovery area has wrong counts, or an unfinished drop");
}

Result<void> check_places(mail::Context& context, const mail::AccountId& id, std::uint32_t number,
                          const Expected& expected) {
  mail::PackedPage page = TRY(read_packed_page(context, id, number, true));
  for (const auto& [blob, pack] : page.places) {
    if (!expected.holders.contains(blob)) return violation("blob {} has a place and no message", blob.hex());
    if (!page.packs.contains(pack)) return violation("blob {} is in a pack that has no record", blob.hex());
    --page.packs.at(pack).live_blobs;
  }
  for (const auto& [pack, record] : page.packs) {
    if (record.live_blobs != 0 || record.live_bytes > record.bytes) return violation("a pack is miscounted");
  }
  return {};
}

// A server may be packing, so a pack is looked for in its page after it has been listed.
Result<bool> is_pack_in_use(mail::Context& context, const mail::AccountId& id, const ObjectId& object) {
  const std::optional<repair::PackName> pack = repair::pack_named(object);
  return pack && (TRY(read_packed_page(context, id, pack->page, false)).named().contains(pack->id) ||
                  failed_with(context.store().read_one({.object = object}), Errc::not_found));
}

Result<void> check_holders(mail::Context& context, const mail::AccountId& id, std::uint32_t pages,
                           Expected& expected) {
  for (std::uint32_t page = 1; page <= pages; ++page) TRY(check_places(context, id, page, expected));
  std::erase_if(expected.holders,
                [](const auto& entry) { return entry.second == std::set{mail::first_holder}; });
  std::map<mail::BlobId, std::set<mail::Holder>> recorded;
  for (std::uint32_t page = 1; page <= pages; ++page) {
    expected.objects.insert(holder_page(id, page));
    const auto records = read_holder_page(context, id, page);
    if (failed_with(records, Errc::not_found)) continue;
    for (const mail::HolderRecord& record : TRY(records)) recorded[record.blob.id] = record.holders;
  }
  if (recorded != expected.holders) return violation("the holders do not match the messages");
  return {};
}

Result<void> check_objects(mail::Context& context, const mail::AccountId& id, const Expected& expected) {
  for (const Pool pool : {Pool::index, Pool::data}) {
    for (Listing listing{.cursor = ""}; listing.cursor;) {
      listing = TRY(context.store().list({.pool = pool, .space = id.hex(), .cursor = *listing.cursor}));
      for (const ObjectId& object : listing.objects) {
        if (!expected.objects.contains(object) && !TRY(is_pack_in_use(context, id, object)))
          return violation("{} is debris", object.name);
      }
    }
  }
  return {};
}

}  // namespace

Result<void> audit_account(mail::Context& context, const mail::AccountId& id, bool was_damaged) {
  const mail::Account::State state = TRY(mail::Account(context, id).read_state());
  const mail::AccountHeader& header = state.header;
  if (header.intents > 0 || header.reserved != mail::Usage() || !state.intents.empty()) {
    return violation("{} is left with intents or reservations", header.name);
  }
  Expected expected{.objects = {account_object(id)}, .may_have_spare_keys = was_damaged};
  mail::Usage used;
  for (const mail::MailboxEntry& entry : state.mailboxes) {
    if (entry.state != mail::MailboxEntry::State::active)
      return violation("{} is left half made or half deleted", entry.name);
    const mail::Usage usage = TRY(count_mailbox(context, {id, entry.id}, expected));
    if (entry.counts) used = used + usage;
  }
  if (header.used != used)
    return violation("{} holds {} messages, and is charged for {}", header.name, used.messages,
                     header.used.messages);
  if (!header.closed) {
    expected.objects.insert({identity_object(id), mail::packing_marks_object(id)});
    TRY(count_removed({context, id}, expected));
    TRY(check_holders(context, id, header.page, expected));
    for (const ObjectId& object : TRY(search::Service(context, {}).storage_of(id).objects()))
      expected.objects.insert(object);
    mail::Account account(context, id);
    for (const mail::MailboxId& folder : TRY(list_marked_folders(account)))
      expected.objects.insert(seen_marks_object(id, folder));
    for (const ObjectId& object : TRY(transfer::JournalOwner().objects_of(account)))
      expected.objects.insert(object);
    for (const ObjectId& object : TRY(jobs::submissions::SubmissionOwner().objects_of(account)))
      expected.objects.insert(object);
  }
  return check_objects(context, id, expected);
}

}  // namespace restante::scenarios
