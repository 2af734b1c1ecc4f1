#include "core/repair/inventory.h"

#include "core/coord/tallied_read.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/removed/recovery_area.h"

namespace restante::repair {
namespace {

// For a page that the header had named. A purge may have removed it since.
Result<void> check_may_be_missing(mail::Account& account, std::uint32_t page) {
  if (TRY(account.read_header()).closed) return {};
  return fail(Errc::corrupt, account.id().hex() + '/' + holder_page(account.id(), page).name + " is missing");
}

void add_removals(Inventory& inventory, const mail::MailboxView& view) {
  for (const mail::Removal& removal : view.removals()) {
    for (const mail::Holding& holding : removal.holdings) inventory.claimed.emplace(holding.key(), holding);
    for (const mail::Message& message : removal.kept)
      inventory.claimed.emplace(message.holding().key(), message.holding());
  }
}

Result<void> add_area(Inventory& inventory, mail::Account& account) {
  const mail::AreaState area =
      TRY(visit_removed(account, [&](std::uint64_t, const mail::RemovedMail& removed) -> Result<void> {
        for (const mail::Message& message : removed.messages) {
          inventory.claimed.emplace(message.holding().key(), message.holding());
          inventory.live.emplace(message.holding().key(), message.holding());
        }
        return {};
      }));
  for (const mail::Drop& drop : area.drops) {
    for (const mail::Holding& holding : drop.holdings) inventory.claimed.emplace(holding.key(), holding);
  }
  return {};
}

Result<void> add_mailbox(Inventory& inventory, mail::Account& account, const mail::MailboxEntry& entry) {
  mail::MailboxView view = TRY(mail::MailboxView::open_remains(account.context(), {account.id(), entry.id}));
  TRY(check_not_put_back(view.ref(), view.header(), entry.usage_as_of));
  add_removals(inventory, view);
  std::uint64_t found = 0;
  TRY(view.visit(view.uids(), [&](const mail::Messages& batch) -> Result<void> {
    found += batch.size();
    for (const auto& [uid, message] : batch) {
      inventory.claimed.emplace(message.holding().key(), message.holding());
      if (view.header().retired) continue;
      inventory.live.emplace(message.holding().key(), message.holding());
      inventory.in_mailboxes.insert(message.blob.id);
    }
    return {};
  }));
  // What has been expunged meanwhile may not have reached the recovery area yet.
  if (found < view.uids().size())
    add_removals(inventory, TRY(mail::MailboxView::open_remains(account.context(), view.ref())));
  inventory.mailboxes.emplace(entry.id, std::move(view));
  return {};
}

}  // namespace

Result<Inventory> Inventory::take(mail::Account& account) {
  Inventory inventory;
  inventory.state = TRY(account.read_state());
  for (const mail::Intent& intent : inventory.state.intents) {
    for (const mail::Holding& holding : intent.holdings) inventory.claimed.emplace(holding.key(), holding);
  }
  for (const mail::MailboxEntry& entry : inventory.state.mailboxes) {
    Result<void> added = add_mailbox(inventory, account, entry);
    // One that was deleted during the look still holds its mail.
    if (failed_with(added, Errc::not_found)) added = add_mailbox(inventory, account, entry);
    TRY(tolerate(Errc::not_found, added));
    if (!added && entry.state == mail::MailboxEntry::State::active && TRY(account.is_active(entry.id))) {
      return fail(Errc::corrupt, "the head of the mailbox " + entry.name + " is missing");
    }
  }
  TRY(add_area(inventory, account));
  // A repair notes its loss before it drops anything.
  const mail::AccountHeader& before = inventory.state.header;
  inventory.may_have_orphans =
      before.may_have_orphans() || TRY(account.read_header()).losses != before.losses;
  return inventory;
}

bool Inventory::claims(const mail::BlobId& blob) const {
  const auto next = claimed.lower_bound({blob, 0});
  return next != claimed.end() && next->first.first == blob;
}

mail::UidSet holder_pages_of(const mail::AccountHeader& header) {
  return mail::UidSet::between(1, header.page);
}

Result<std::map<mail::BlobId, mail::HolderRecord>> read_holder_records(mail::Account& account) {
  std::map<mail::BlobId, mail::HolderRecord> records;
  const mail::AccountHeader header = TRY(account.read_header());
  for (const std::uint32_t page : holder_pages_of(header).list()) {
    const auto found = read_holder_page(account.context(), account.id(), page);
    if (failed_with(found, Errc::not_found)) {
      if (header.holder_pages.contains(page)) TRY(check_may_be_missing(account, page));
      continue;
    }
    for (const mail::HolderRecord& record : TRY(found)) records.emplace(record.blob.id, record);
  }
  return records;
}

Result<Version> version_if_sound(mail::Account& account, std::uint32_t page, std::vector<std::string> keys) {
  const bool is_named = TRY(account.read_header()).holder_pages.contains(page);
  const Result<ObjectView> view = coord::read_tallied(
      account.context().store(), {.object = holder_page(account.id(), page), .keys = std::move(keys)});
  if (failed_with(view, Errc::not_found)) {
    if (is_named) TRY(check_may_be_missing(account, page));
    return Version{0};
  }
  for (const auto& [key, bytes] : TRY(view).keys) TRY(codec::decode<mail::PackPlace>(bytes));
  return view->version;
}

Result<PackedPages> read_packed_pages(mail::Account& account) {
  PackedPages pages;
  const mail::AccountHeader header = TRY(account.read_header());
  for (const std::uint32_t page : holder_pages_of(header).list()) {
    pages[page] = TRY(read_packed_page(account.context(), account.id(), page, true));
    if (!pages[page].exists && header.holder_pages.contains(page)) TRY(check_may_be_missing(account, page));
  }
  return pages;
}

std::vector<ObjectId> packs_in(const mail::AccountId& account, const PackedPages& pages) {
  std::vector<ObjectId> packs;
  for (const auto& [number, page] : pages) {
    for (const mail::PackId id : page.named()) packs.push_back(pack_object(account, number, id));
  }
  return packs;
}

}  // namespace restante::repair
