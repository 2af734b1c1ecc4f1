#include "core/transfer/twins.h"

#include "core/mail/write/flag_change.h"
#include "core/transfer/digest.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::uint32_t searched_at_once = 2048;

Result<mail::Flags> flags_set_here(const mail::Message& message, const ImportJournal::Entry& entry) {
  std::vector<mail::Flags> others = entry.unsettled;
  others.push_back(entry.flags);
  others.back().add(mail::Flag::deleted);
  mail::Flags flags = message.flags;
  for (mail::Flags& it : others) {
    const mail::FlagEdit removal{.mode = mail::FlagEdit::Mode::remove, .flags = std::move(it)};
    flags = TRY(removal.applied_to(flags));
  }
  return flags;
}

// Those in doubt that have flags to pass on, with only those flags.
Result<std::vector<mail::Message>> read_flagged(mail::MailboxView& view, const FolderListing& listing,
                                                std::span<const ImportPlan::Departed> departed) {
  const bool shares_uids = view.header().uid_validity == listing.uid_validity;
  std::map<mail::Uid, ImportJournal::Entry> entries;
  for (const auto& [key, entry] : departed) {
    if (!shares_uids || entry.source_uid != entry.uid) entries.emplace(entry.uid, entry);
  }
  std::vector<mail::Message> flagged;
  for (mail::Message& it : TRY(read_entries(view, mail::UidSet::keys_of(entries))).messages) {
    it.flags = TRY(flags_set_here(it, entries.at(it.uid)));
    if (it.flags != mail::Flags()) flagged.push_back(std::move(it));
  }
  return flagged;
}

// By digest, the last of `uids` among those that are as large as one of `wanted`.
Result<std::map<mail::BlobId, mail::Uid>> find_alike(mail::Context& context, mail::MailboxView& view,
                                                     const mail::UidSet& uids,
                                                     std::span<const mail::Message> wanted) {
  std::set<std::uint64_t> sizes;
  for (const mail::Message& it : wanted) sizes.insert(it.blob.size);
  std::map<mail::BlobId, mail::Uid> found;
  for (const mail::UidSet& part : uids.split(searched_at_once)) {
    std::vector<mail::Message> messages = TRY(read_entries(view, part)).messages;
    std::erase_if(messages, [&](const mail::Message& it) { return !sizes.contains(it.blob.size); });
    Digests digests;
    TRY(read_stored(context, view.ref(), messages, digests));
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (digests.of(i)) found[*digests.of(i)] = messages[i].uid;
    }
  }
  return found;
}

}  // namespace

Result<void> pass_flags_to_twins(mail::Context& context, const Intake& intake,
                                 std::span<const ImportPlan::Departed> departed, const mail::UidSet& kept) {
  const std::optional<Listed> any = TRY(Spool<Listed>::Cursor(intake.listing.messages).take());
  if (!any || !any->location.digest) return {};
  mail::MailboxView view = TRY(mail::MailboxView::open(context, intake.mailbox));
  const std::vector<mail::Message> flagged = TRY(read_flagged(view, intake.listing, departed));
  if (flagged.empty()) return {};
  const std::map<mail::BlobId, mail::Uid> twins = TRY(find_alike(context, view, kept & view.uids(), flagged));
  Digests digests;
  TRY(read_stored(context, view.ref(), flagged, digests));
  for (std::size_t i = 0; i < flagged.size(); ++i) {
    const auto twin = digests.of(i) ? twins.find(*digests.of(i)) : twins.end();
    if (twin == twins.end()) continue;
    const mail::FlagRequest request{.uids = mail::UidSet{twin->second}, .edit = {.flags = flagged[i].flags}};
    TRY(change_flags(context, intake.mailbox, {&request, 1}));
  }
  return {};
}

}  // namespace restante::transfer
