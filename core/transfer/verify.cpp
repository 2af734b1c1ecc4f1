#include <fmt/core.h>

#include "core/mail/registry.h"
#include "core/transfer/bookmarks.h"
#include "core/transfer/digest.h"
#include "core/transfer/folders.h"
#include "core/transfer/import.h"
#include "core/transfer/matching.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::size_t compared_at_once = 1024;

bool have_same_flags(const mail::Flags& one, const mail::Flags& other) {
  return one.system == other.system && one.keywords.size() == other.keywords.size() &&
         std::ranges::all_of(one.keywords, [&](const std::string& keyword) { return other.has(keyword); });
}

class FolderCheck : Pinned {
 public:
  FolderCheck(mail::Context& context, Source& source, const FolderListing& listing, Report& report)
      : context_(context), source_(source), listing_(listing), report_(report) {}

  Result<void> run(const std::string& name, const mail::MailboxRef& mailbox) {
    match_ = TRY(match_folder(context_, mailbox, source_, listing_));
    if (listing_.uid_validity != 0 && !shares_uids()) {
      report_.failure(name, fmt::format("its UIDVALIDITY is {} there and {} here", listing_.uid_validity,
                                        match_.header.uid_validity));
    }
    if (!match_.others.empty())
      report_.notice(name, fmt::format("{} messages are only here", match_.others.size()));
    mail::MailboxView view = TRY(mail::MailboxView::open(context_, mailbox));
    std::map<mail::Uid, std::size_t> batch;
    for (std::size_t index = 0; index < match_.uids.size(); ++index) {
      if (match_.uids[index] == 0) report_.failure(source_.place_of(index), "it is missing here");
      if (match_.uids[index] != 0) batch.emplace(match_.uids[index], index);
      if (batch.size() < compared_at_once && index + 1 < match_.uids.size()) continue;
      TRY(compare(view, std::exchange(batch, {})));
      report_.progress(name);
    }
    return {};
  }

 private:
  bool shares_uids() const { return listing_.uid_validity == match_.header.uid_validity; }

  Result<void> compare(mail::MailboxView& view, const std::map<mail::Uid, std::size_t>& index_by_uid) {
    const std::vector<mail::Message> messages =
        TRY(read_entries(view, mail::UidSet::keys_of(index_by_uid))).messages;
    std::vector<std::size_t> indexes;
    indexes.reserve(messages.size());
    for (const mail::Message& message : messages) indexes.push_back(index_by_uid.at(message.uid));
    Digests here;
    Digests there;
    TRY(read_stored(context_, view.ref(), messages, here));
    TRY(source_.read(indexes, there));
    for (std::size_t i = 0; i < messages.size(); ++i) {
      const std::string how = difference(indexes[i], there.of(indexes[i]), messages[i], here.of(i));
      if (!how.empty()) report_.failure(source_.place_of(indexes[i]), how);
      report_.counts.unchanged += how.empty() ? 1U : 0U;
    }
    return {};
  }

  std::string difference(std::size_t index, const Result<mail::BlobId>& bytes_there,
                         const mail::Message& here, const Result<mail::BlobId>& bytes_here) const {
    if (!bytes_there) return bytes_there.error().message;
    if (!bytes_here) return "here, " + bytes_here.error().message;
    if (*bytes_there != *bytes_here) return "its bytes differ";
    const ListedMessages::Row& there = listing_.messages[index];
    if (shares_uids() && there.uid != 0 && there.uid != here.uid)
      return fmt::format("its UID is {} there and {} here", there.uid, here.uid);
    if (there.received != here.received.utc) return "its date differs";
    return have_same_flags(listing_.messages.flags(index), here.flags) ? "" : "its flags differ";
  }

  mail::Context& context_;
  Source& source_;
  const FolderListing& listing_;
  Report& report_;
  Match match_;
};

}  // namespace

Result<void> verify_import(mail::Account& account, Source& source, Report& report) {
  const Contents contents = TRY(source.contents());
  const std::vector<std::string> subscribed = TRY(list_subscriptions(account));
  for (const std::string& name : contents.subscriptions) {
    if (!std::ranges::binary_search(subscribed, usable_name(name)))
      report.failure(name, "it is not subscribed here");
  }
  return for_each_folder(
      source, contents, report, [&](const Folder& folder, const FolderListing& listing) -> Result<void> {
        const Result<NamedMailbox> mailbox = find_destination(account, folder);
        TRY(tolerate(Errc::not_found, mailbox));
        if (mailbox)
          return FolderCheck(account.context(), source, listing, report).run(mailbox->name, mailbox->ref);
        report.failure(folder.place, "the folder is missing here");
        return {};
      });
}

}  // namespace restante::transfer
