#include "core/transfer/matching.h"

#include <algorithm>
#include <numeric>

#include "core/transfer/digest.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::uint32_t entries_at_once = 2048;

// For two that have the same UID. Their keys differ if one came by IMAP and the other is a file, or an
// export.
bool are_the_same(const ListedMessages::Row& there, const mail::Message& here) {
  return there.key == here.lasting_id() ||
         (there.received == here.received.utc && there.size == here.blob.size);
}

// Where date or size differ, as after a plain copy of a Maildir, the bytes decide. Returns the usurpers.
Result<std::vector<mail::Message>> compare_bytes(mail::Context& context, const mail::MailboxRef& mailbox,
                                                 Source& source, const FolderListing& listing,
                                                 std::vector<mail::Message> doubtful, Match& match) {
  std::vector<std::size_t> indexes;
  indexes.reserve(doubtful.size());
  for (const mail::Message& message : doubtful)
    indexes.push_back(listing.messages.index_of(message.uid).value());
  Digests here;
  Digests there;
  TRY(read_stored(context, mailbox, doubtful, here));
  TRY(source.read(indexes, there));
  std::vector<mail::Message> usurpers;
  for (std::size_t i = 0; i < doubtful.size(); ++i) {
    const Result<mail::BlobId>& digest = there.of(indexes[i]);
    if (!digest && !failed_with(digest, Errc::not_found))
      match.unreadable.emplace_back(indexes[i], digest.error());
    if (!digest || (here.of(i) && *here.of(i) == *digest)) {
      match.uids[indexes[i]] = doubtful[i].uid;
    } else {
      usurpers.push_back(std::move(doubtful[i]));
    }
  }
  return usurpers;
}

}  // namespace

std::vector<std::size_t> Match::missing() const {
  std::vector<std::size_t> indexes;
  indexes.reserve(static_cast<std::size_t>(std::ranges::count(uids, 0)));
  for (std::size_t index = 0; index < uids.size(); ++index) {
    if (uids[index] == 0) indexes.push_back(index);
  }
  return indexes;
}

Result<Match> match_folder(mail::Context& context, const mail::MailboxRef& mailbox, Source& source,
                           const FolderListing& listing) {
  mail::MailboxView view = TRY(mail::MailboxView::open(context, mailbox));
  Match match{.header = view.header(), .uids = std::vector<mail::Uid>(listing.messages.size())};
  const bool shares_uids = match.header.uid_validity == listing.uid_validity;
  std::vector<std::pair<mail::Uid, mail::BlobId>> elsewhere;
  for (const mail::UidSet& part : view.uids().split(entries_at_once)) {
    std::vector<mail::Message> doubtful;
    for (mail::Message& message : TRY(read_entries(view, part)).messages) {
      const std::optional<std::size_t> index =
          shares_uids ? listing.messages.index_of(message.uid) : std::nullopt;
      if (!index) {
        elsewhere.emplace_back(message.uid, message.lasting_id());
      } else if (are_the_same(listing.messages[*index], message)) {
        match.uids[*index] = message.uid;
      } else {
        doubtful.push_back(std::move(message));
      }
    }
    for (const mail::Message& message :
         TRY(compare_bytes(context, mailbox, source, listing, std::move(doubtful), match))) {
      match.usurpers.append(message.uid);
      elsewhere.emplace_back(message.uid, message.lasting_id());
    }
  }
  std::ranges::sort(elsewhere);
  const KeyIndex keys(listing);
  std::vector<std::uint32_t> tried(listing.messages.size());  // Of the copies, at the index of the first.
  for (const auto& [uid, key] : elsewhere) {
    const std::span<const std::uint32_t> copies = keys.find(key);
    std::size_t next = copies.empty() ? 0 : tried[copies.front()];
    while (next < copies.size() && match.uids[copies[next]] != 0) ++next;
    if (!copies.empty()) tried[copies.front()] = static_cast<std::uint32_t>(next);
    if (next < copies.size()) {
      match.uids[copies[next]] = uid;
    } else {
      match.others.append(uid);
    }
  }
  return match;
}

KeyIndex::KeyIndex(const FolderListing& listing) : listing_(listing), sorted_(listing.messages.size()) {
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::sort(sorted_, {},
                    [&](std::uint32_t index) { return std::pair(listing.messages[index].key, index); });
}

std::span<const std::uint32_t> KeyIndex::find(const mail::BlobId& key) const {
  return std::ranges::equal_range(sorted_, key, {},
                                  [this](std::uint32_t index) { return listing_.messages[index].key; });
}

}  // namespace restante::transfer
