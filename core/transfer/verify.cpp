#include <fmt/core.h>

#include "core/mail/account/registry.h"
#include "core/transfer/annotations.h"
#include "core/transfer/digest.h"
#include "core/transfer/folders.h"
#include "core/transfer/grants.h"
#include "core/transfer/import.h"
#include "core/transfer/imported_folders.h"
#include "core/transfer/second_keys.h"
#include "core/transfer/stored_messages.h"
#include "io/counted.h"

namespace restante::transfer {
namespace {

constexpr std::size_t compared_at_once = 1024;

bool have_same_flags(const mail::Flags& one, const mail::Flags& other) {
  return one.system == other.system && one.keywords.size() == other.keywords.size() &&
         std::ranges::all_of(one.keywords, [&](const std::string& keyword) { return other.has(keyword); });
}

class FolderCheck : Pinned {
 public:
  FolderCheck(mail::Context& context, Source& source, const FolderListing& listing, Report& report,
              Bytes bytes)
      : context_(context), source_(source), listing_(listing), report_(report), bytes_(bytes) {}

  Result<void> run(const std::string& name, const mail::MailboxRef& mailbox) {
    // Their bytes are compared below.
    const auto look_alike = [](const Listed& there, const mail::Message& here) -> Result<bool> {
      return there.received.utc == here.received.utc && there.size == here.blob.size;
    };
    Match match = TRY(match_folder(context_, mailbox, source_, listing_, report_, look_alike));
    mail::Account account(context_, mailbox.account);
    ImportJournal journal(account, mailbox.id);
    TRY(journal.check_uids());
    TRY(pair_by_second_keys(match, journal));
    TRY(check_grants(account, mailbox.id, listing_.grants, report_));
    TRY(check_annotations(account, mailbox.id, listing_.annotations, report_));
    shares_uids_ = listing_.uid_validity == match.header.uid_validity;
    if (listing_.uid_validity != 0 && !shares_uids_) {
      report_.failure(name, fmt::format("its UIDVALIDITY is {} there and {} here", listing_.uid_validity,
                                        match.header.uid_validity));
    }
    if (!match.others.empty())
      report_.notice(name, counted(match.others.size(), "message is", "messages are") + " only here");
    mail::MailboxView view = TRY(mail::MailboxView::open(context_, mailbox));
    return match.messages.in_windows(compared_at_once, [&](std::span<const Matched> window) -> Result<void> {
      TRY(compare(view, window));
      report_.progress(name);
      return {};
    });
  }

 private:
  Result<void> compare(mail::MailboxView& view, std::span<const Matched> window) {
    for (const Matched& it : window) {
      if (it.uid == 0) report_.failure(source_.place_of(it.listed), "it is missing here");
    }
    const auto [entries, indexes] = TRY(read_counterparts(view, window));
    std::vector<Listed> listed;
    std::vector<mail::Message> stored;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Listed& there = window[indexes[i]].listed;
      if (bytes_ == Bytes::where_sizes_differ && there.size == entries[i].blob.size) {
        tell(there, difference(there, entries[i]));
      } else {
        listed.push_back(there);
        stored.push_back(entries[i]);
      }
    }
    Digests here;
    Digests there;
    TRY(read_stored(context_, view.ref(), stored, here));
    TRY(source_.read(listed, there));
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const std::string how = difference(there.of(i), here.of(i));
      tell(listed[i], how.empty() ? difference(listed[i], stored[i]) : how);
    }
    return {};
  }

  void tell(const Listed& message, const std::string& difference) {
    if (!difference.empty()) report_.failure(source_.place_of(message), difference);
    report_.counts.unchanged += difference.empty() ? 1U : 0U;
  }

  static std::string difference(const Result<mail::BlobId>& there, const Result<mail::BlobId>& here) {
    if (!there) return there.error().message;
    if (!here) return "here, " + here.error().message;
    return *there == *here ? "" : "its bytes differ";
  }

  std::string difference(const Listed& there, const mail::Message& here) const {
    if (shares_uids_ && there.uid != 0 && there.uid != here.uid)
      return fmt::format("its UID is {} there and {} here", there.uid, here.uid);
    if (there.received.utc != here.received.utc) return "its date differs";
    return have_same_flags(there.flags, here.flags) ? "" : "its flags differ";
  }

  mail::Context& context_;
  Source& source_;
  const FolderListing& listing_;
  Report& report_;
  Bytes bytes_;
  bool shares_uids_ = false;
};

}  // namespace

Result<void> verify_import(mail::Account& account, Source& source, Report& report, Bytes bytes) {
  const Contents contents = TRY(source.contents());
  const std::vector<std::string> subscribed = TRY(list_subscriptions(account));
  for (const std::string& name : contents.subscriptions) {
    if (!std::ranges::binary_search(subscribed, usable_name(name)))
      report.failure(name, "it is not subscribed here");
  }
  TRY(check_annotations(account, {}, contents.annotations, report));
  const ImportedFolders records = TRY(ImportedFolders::read(account));
  return for_each_folder(source, contents, report,
                         [&](const Folder& folder, FolderListing& listing) -> Result<void> {
                           const auto found = TRY(records.find(contents.place, folder));
                           if (!found) {
                             report.failure(folder.place, "the folder is missing here");
                             return {};
                           }
                           TRY(take_known_keys(source, folder, found->record, listing));
                           return FolderCheck(account.context(), source, listing, report, bytes)
                               .run(found->name, {account.id(), found->record.mailbox});
                         });
}

}  // namespace restante::transfer
