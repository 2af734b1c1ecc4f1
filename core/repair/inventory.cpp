#include "core/repair/inventory.h"

namespace restante::repair {
namespace {

Result<void> add_mailbox(Inventory& inventory, mail::Account& account, const mail::MailboxId& id) {
  mail::MailboxView view = TRY(mail::MailboxView::open_remains(account.context(), {account.id(), id}));
  for (const mail::Removal& removal : view.removals()) {
    for (const mail::Holding& holding : removal.holdings) inventory.claimed.insert(holding.key());
  }
  TRY(view.visit(view.uids(), [&](const mail::Messages& batch) -> Result<void> {
    for (const auto& [uid, message] : batch) {
      inventory.claimed.insert(message.holding().key());
      if (!view.header().retired) inventory.live.emplace(message.holding().key(), message.holding());
    }
    return {};
  }));
  inventory.mailboxes.emplace(id, std::move(view));
  return {};
}

}  // namespace

Result<Inventory> Inventory::take(mail::Account& account) {
  Inventory inventory = TRY(take_what_is_left(account));
  if (inventory.state.has_lost_entries()) return fail(Errc::corrupt, "the registry has lost a mailbox");
  return inventory;
}

Result<Inventory> Inventory::take_what_is_left(mail::Account& account) {
  Inventory inventory;
  inventory.state = TRY(account.read_state());
  for (const mail::Intent& intent : inventory.state.intents) {
    for (const mail::Holding& holding : intent.holdings) inventory.claimed.insert(holding.key());
  }
  for (const mail::MailboxEntry& entry : inventory.state.mailboxes) {
    const Result<void> added = add_mailbox(inventory, account, entry.id);
    TRY(tolerate(Errc::not_found, added));
    if (!added && entry.state == mail::MailboxEntry::State::active && TRY(account.is_active(entry.id))) {
      return fail(Errc::corrupt, "the head of the mailbox " + entry.name + " is missing");
    }
  }
  return inventory;
}

Result<std::map<mail::BlobId, mail::HolderRecord>> read_holder_records(mail::Account& account) {
  std::map<mail::BlobId, mail::HolderRecord> records;
  for (std::uint32_t page = TRY(account.read_header()).page; page > 0; --page) {
    for (const mail::HolderRecord& record : TRY(read_holder_page(account.context(), account.id(), page))) {
      records.emplace(record.blob.id, record);
    }
  }
  return records;
}

}  // namespace restante::repair
