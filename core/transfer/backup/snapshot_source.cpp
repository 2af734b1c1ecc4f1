#include "core/transfer/backup/snapshot_source.h"

#include "core/transfer/batches.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {

Result<Contents> SnapshotSource::contents() {
  Contents contents{.subscriptions = image_.subscriptions};
  for (const MailboxImage& mailbox : image_.mailboxes)
    contents.folders.push_back({mailbox.name, name_ + ' ' + mailbox.name, mailbox.uses});
  return contents;
}

Result<FolderListing> SnapshotSource::open(const Folder& folder) {
  const auto mailbox = std::ranges::lower_bound(image_.mailboxes, folder.name, {}, &MailboxImage::name);
  INVARIANT(mailbox != image_.mailboxes.end() && mailbox->name == folder.name);
  place_ = folder.place;
  messages_.clear();
  chunks_.clear();
  FolderListing listing{mailbox->uid_validity, mailbox->uid_next, mailbox->modseq};
  listing.messages.reserve((mailbox->uids & uids_).size());
  for (const mail::Uid uid : ((mailbox->lost - mailbox->uids) & uids_).list())
    report_.failure(place_of_message(place_, uid), "it had been lost before this snapshot");
  for (const auto& [number, stored] : mailbox->pages) {
    const mail::Uid first = number * mailbox->page_uids;
    const auto last =
        static_cast<mail::Uid>(std::min<std::uint64_t>(first + (mailbox->page_uids - 1ULL), UINT32_MAX));
    if ((uids_ & mail::UidSet::between(first, last)).empty()) continue;
    Result<PageImage> page = repository_.read<PageImage>(stored);
    TRY(tolerate(Errc::corrupt, page));
    if (!report_.accept(place_of_message(place_, std::max(first, 1U)) + " and those near it", page)) continue;
    for (MessageImage& it : page->messages) {
      if (!uids_.contains(it.uid)) continue;
      listing.messages.push_back({it.lasting_id, it.uid, it.size, it.received, std::move(it.flags)});
      messages_.push_back({it.uid, it.size, chunks_.size()});
      chunks_.insert(chunks_.end(), it.bytes.begin(), it.bytes.end());
    }
  }
  return listing;
}

Result<void> SnapshotSource::read(std::span<const std::size_t> indexes, Receiver& receiver) {
  return in_batches(
      indexes, [this](std::size_t index) { return messages_[index].size; },
      [&](std::span<const std::size_t> batch) { return read_batch(batch, receiver); });
}

// Only damage costs a message its UID. After any other error the restore stops, and can be run again.
Result<void> SnapshotSource::read_batch(std::span<const std::size_t> indexes, Receiver& receiver) {
  Stored firsts;
  for (const std::size_t index : indexes) {
    if (!chunks_of(index).empty()) firsts.push_back(chunks_of(index).front());
  }
  std::vector<chunks::Content> starts = repository_.read_chunks(firsts);
  for (auto start = starts.begin(); const std::size_t index : indexes) {
    const std::span<const chunks::Address> addresses = chunks_of(index);
    Result<void> outcome;
    for (std::size_t i = 0; outcome && i < addresses.size(); ++i) {
      const chunks::Content content =
          i == 0 ? std::move(*start++) : std::move(repository_.read_chunks(addresses.subspan(i, 1)).front());
      TRY(content ? receiver.write(*content) : tolerate(Errc::corrupt, content));
      if (!content) outcome = std::unexpected(content.error());
    }
    TRY(receiver.end(index, outcome));
  }
  return {};
}

std::span<const chunks::Address> SnapshotSource::chunks_of(std::size_t index) const {
  const std::size_t end = index + 1 < messages_.size() ? messages_[index + 1].first_chunk : chunks_.size();
  return std::span(chunks_).first(end).subspan(messages_[index].first_chunk);
}

std::string SnapshotSource::place_of(std::size_t index) const {
  return place_of_message(place_, messages_[index].uid);
}

}  // namespace restante::transfer
