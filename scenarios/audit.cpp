#include "scenarios/audit.h"

#include <set>

#include "core/mail/account.h"
#include "core/mail/mailbox_view.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

struct Contents {
  mail::Usage usage;
  std::set<mail::Uid> uids;
  std::uint64_t chunks = 0;
};

Result<Contents> count_contents(mail::MailboxView& view) {
  Contents contents;
  TRY(view.visit([](const auto&) { return true; },
                 [&](std::uint32_t, const mail::Message& message) -> Result<void> {
                   contents.usage = contents.usage + mail::Usage{message.blob.size, 1};
                   contents.uids.insert(message.uid);
                   contents.chunks += message.blob.chunk_count();
                   return {};
                 }));
  return contents;
}

Result<void> check_log(mail::Account& account, std::set<mail::Uid> unlogged) {
  for (mail::Account::Changes changes{.more = true}; changes.more;) {
    changes = TRY(account.changes_since(changes.position));
    for (const mail::LogEntry& entry : changes.entries) {
      if (!entry.uids) return {};
      for (const mail::Uid uid : *entry.uids) unlogged.erase(uid);
    }
  }
  if (!unlogged.empty()) return violation("the change log misses UID {}", *unlogged.begin());
  return {};
}

Result<std::uint64_t> count_data_objects(ObjectStore& store, const mail::AccountId& account) {
  std::uint64_t count = 0;
  for (Listing listing{.cursor = ""}; listing.cursor; count += listing.objects.size()) {
    listing = TRY(store.list({.pool = Pool::data, .space = account.hex(), .cursor = *listing.cursor}));
  }
  return count;
}

}  // namespace

Result<void> audit_account(mail::Context& context, const mail::AccountId& id, bool debris_allowed) {
  mail::Account account(context, id);
  const mail::AccountHeader header = TRY(account.read_header());
  if (header.intents > 0 || header.reserved != mail::Usage() || !TRY(account.list_intents()).empty()) {
    return violation("{} is left with intents or reservations", header.name);
  }
  mail::MailboxView view = TRY(mail::MailboxView::open({context, mail::MailboxRef::inbox_of(id)}));
  const Contents contents = TRY(count_contents(view));
  if (view.header().usage != contents.usage || header.used != contents.usage) {
    return violation("{} holds {} messages; its mailbox counts {}, its quota {}", header.name,
                     contents.usage.messages, view.header().usage.messages, header.used.messages);
  }
  if (header.log_first == 1) TRY(check_log(account, contents.uids));
  const std::uint64_t objects = TRY(count_data_objects(context.store(), id));
  if (!debris_allowed && objects != contents.chunks) {
    return violation("{} has {} data objects for {} chunks", header.name, objects, contents.chunks);
  }
  return {};
}

}  // namespace restante::scenarios
