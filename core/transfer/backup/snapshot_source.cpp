#include "core/transfer/backup/snapshot_source.h"

#include "core/transfer/batches.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

struct Wanted {
  std::span<const chunks::Address> chunks() const {
    return image ? image->bytes : std::span<const chunks::Address>();
  }

  std::size_t index = 0;
  Result<MessageImage> image;
};

// Only damage costs a message its UID. After any other error the restore stops, and can be run again.
Result<void> read_batch(Repository& repository, std::span<const Wanted> batch, Receiver& receiver) {
  Stored firsts;
  for (const Wanted& it : batch) {
    if (!it.chunks().empty()) firsts.push_back(it.chunks().front());
  }
  std::vector<chunks::Content> starts = repository.read_chunks(firsts);
  for (auto start = starts.begin(); const Wanted& it : batch) {
    const std::span<const chunks::Address> addresses = it.chunks();
    Result<void> outcome = it.image ? Result<void>() : std::unexpected(it.image.error());
    for (std::size_t i = 0; i < addresses.size() && outcome; ++i) {
      const chunks::Content content =
          i == 0 ? std::move(*start++) : std::move(repository.read_chunks(addresses.subspan(i, 1)).front());
      TRY(content ? receiver.write(*content) : tolerate(Errc::corrupt, content));
      if (!content) outcome = std::unexpected(content.error());
    }
    TRY(receiver.end(it.index, outcome));
  }
  return {};
}

}  // namespace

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
  mailbox_ = &*mailbox;
  page_ = {};
  FolderListing listing{Spool<Listed>(scratch_), mailbox->uid_validity, mailbox->uid_next, mailbox->modseq};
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
      if (uids_.contains(it.uid))
        TRY(listing.messages.push(
            {it.lasting_id, it.uid, it.size, it.received, std::move(it.flags), {}, it.uidl}));
    }
  }
  return listing;
}

Result<void> SnapshotSource::read(std::span<const Listed> messages, Receiver& receiver) {
  std::vector<Wanted> wanted;
  for (const Listed& message : messages) {
    wanted.push_back({wanted.size(), image_of(message.uid)});
    TRY(tolerate(Errc::corrupt, wanted.back().image));
  }
  return in_batches<Wanted>(
      wanted, [](const Wanted& it) { return it.image ? it.image->size : 0; },
      [&](std::span<const Wanted> batch) { return read_batch(repository_, batch, receiver); });
}

Result<MessageImage> SnapshotSource::image_of(mail::Uid uid) {
  if (page_.messages.empty() || mailbox_->page_of(page_.messages.front().uid) != mailbox_->page_of(uid))
    page_ = TRY(repository_.read<PageImage>(mailbox_->pages.at(mailbox_->page_of(uid))));
  const auto found = std::ranges::lower_bound(page_.messages, uid, {}, &MessageImage::uid);
  INVARIANT(found != page_.messages.end() && found->uid == uid);
  return *found;
}

std::string SnapshotSource::place_of(const Listed& message) const {
  return place_of_message(place_, message.uid);
}

}  // namespace restante::transfer
