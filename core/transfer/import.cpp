#include "core/transfer/import.h"

#include <fmt/core.h>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/transfer/annotations.h"
#include "core/transfer/departed_folders.h"
#include "core/transfer/folder_import.h"
#include "core/transfer/folders.h"
#include "core/transfer/grants.h"
#include "core/transfer/renamed_folders.h"
#include "core/transfer/subscriptions.h"

namespace restante::transfer {
namespace {

Result<NextUids> read_next_uids(mail::Account& account) {
  NextUids next_uids;
  for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
    const auto header = mail::Mailbox(account.context(), {account.id(), entry.id}).read_header();
    if (failed_with(header, Errc::not_found) || failed_with(header, Errc::corrupt)) continue;
    next_uids[entry.id] = TRY(header).uid_next;
  }
  return next_uids;
}

// A client that finds a folder under another name downloads it again.
void compare_naming(const Contents& contents, const ImportOptions& options, Report& report) {
  const auto nested = std::ranges::find_if(
      contents.folders, [](const Folder& it) { return it.name.contains(mail::hierarchy_separator); });
  const bool has_setting = contents.separator == '.' || contents.separator == '/';
  if (has_setting && contents.separator != options.separator && nested != contents.folders.end()) {
    const auto with = [&](char separator) {
      std::string name = nested->name;
      std::ranges::replace(name, mail::hierarchy_separator, separator);
      return name;
    };
    report.notice(contents.place,
                  fmt::format("clients that know {} will find {}, and download it again; to keep such names, "
                              "set imap.separator = \"{}\"",
                              with(contents.separator), with(options.separator), contents.separator));
  }
  if (contents.has_inbox_prefix && !options.has_inbox_prefix && contents.folders.size() > 1)
    report.notice(
        contents.place,
        "clients know its folders as being under INBOX; to keep that, set imap.inbox_prefix = true");
}

class AccountImport : Pinned {
 public:
  AccountImport(mail::Account& account, Source& source, const ImportOptions& options, Report& report,
                ImportedFolders records)
      : account_(account),
        source_(source),
        options_(options),
        report_(report),
        records_(std::move(records)) {}

  Result<void> run() {
    if (options_.expunges) next_uids_ = TRY(read_next_uids(account_));
    const std::uint64_t doubts_before = report_.doubts();
    contents_ = TRY(source_.contents());
    const bool has_all_names = report_.doubts() == doubts_before;
    compare_naming(contents_, options_, report_);
    return AccountHold::with(account_, [&](AccountHold& hold) -> Result<void> {
      const std::set<std::string> waiting =
          TRY(follow_renames(account_, source_, contents_, records_, report_));
      may_have_missed_a_rename_ = !has_all_names || !waiting.empty();
      Contents ready{contents_.folders};
      std::erase_if(ready.folders, [&](const Folder& it) { return waiting.contains(it.place); });
      TRY(for_each_folder(source_, ready, report_,
                          std::bind_front(&AccountImport::bring, this, std::ref(hold))));
      if (report_.doubts() != doubts_before) whole_ = fail(Errc::io, "the source could not be read whole");
      DepartedFolders departed{account_, source_,    contents_,
                               records_, next_uids_, options_.expunges,
                               whole_,   report_,    options_.expunge_flag};
      TRY(departed.run());
      TRY(import_subscriptions(account_, contents_, options_, has_all_names, report_));
      TRY(check_annotations(account_, {}, contents_.annotations, report_));
      return account_.context().store().sync();
    });
  }

 private:
  Result<void> bring(AccountHold& hold, const Folder& folder, FolderListing& listing) {
    if (!listing.is_complete) whole_ = fail(Errc::io, folder.place + " could not be read whole");
    const mail::BlobId arrivals = TRY(arrivals_in(listing));
    std::optional<ImportedFolders::Destination> found = TRY(records_.find(contents_.place, folder));
    if (!found && stays_deleted(folder, arrivals)) return {};
    const bool has_other_uids =
        found && found->record.uid_validity != 0 && found->record.uid_validity != listing.uid_validity;
    if (may_have_missed_a_rename_ && (has_other_uids || (found && may_await_rename(*found)))) {
      report_.failure(folder.place, "it may have been replaced, and the source could not be read whole");
      return {};
    }
    // Another import has followed its rename.
    if (has_other_uids && found->name != folder.name && has_folder(found->name)) {
      TRY(records_.replace(found->record, std::nullopt));
      found = TRY(records_.find(contents_.place, folder));
    }
    if (!found) found = TRY(records_.create(contents_.place, folder));
    ImportedFolder& record = found->record;
    record.source = contents_.place;
    const std::uint32_t uid_validity_before = std::exchange(record.uid_validity, listing.uid_validity);
    if (uid_validity_before != 0 && uid_validity_before != listing.uid_validity) record.has_new_uids = true;
    TRY(records_.put(record));
    TRY(take_known_keys(source_, folder, record, listing));

    const mail::MailboxRef mailbox{account_.id(), record.mailbox};
    const Intake intake{source_, listing, found->name, found->name,
                        mailbox, report_, true,        options_.max_message_bytes};
    const mail::Uid later_uids = options_.expunges ? next_uids_[mailbox.id] : UINT32_MAX;
    const std::uint64_t doubts_before = report_.doubts();
    TRY(import_folder(hold, intake, listing, record, {options_, records_, later_uids}));
    record.has_new_uids = false;
    TRY(check_grants(account_, mailbox.id, listing.grants, report_));
    TRY(check_annotations(account_, mailbox.id, listing.annotations, report_));
    if (listing.is_complete && report_.doubts() == doubts_before) record.arrivals = arrivals;
    return records_.put(record);
  }

  // A run that is cut short can leave the mailbox of a renamed folder under its former name.
  bool may_await_rename(const ImportedFolders::Destination& found) const {
    return !found.is_recorded && std::ranges::any_of(records_.all(), [&](const ImportedFolder& it) {
      return it.mailbox == found.record.mailbox && it.renames > 0;
    });
  }

  bool has_folder(const std::string& name) const {
    return std::ranges::any_of(contents_.folders,
                               [&](const Folder& it) { return usable_name(it.name) == name; });
  }

  // For a folder that has no mailbox.
  bool stays_deleted(const Folder& folder, const mail::BlobId& arrivals) {
    const std::vector<ImportedFolder> earlier = records_.of(contents_.place, folder);
    if (earlier.empty() || options_.brings_back) return false;
    if (std::ranges::any_of(earlier, [&](const ImportedFolder& it) { return it.arrivals == arrivals; })) {
      report_.notice(folder.name, "it has been deleted here since its import; --bring-back undoes that");
    } else {
      report_.failure(
          folder.name,
          "it has been deleted here, and has mail that was never imported; --bring-back copies all of it");
    }
    return true;
  }

  mail::Account& account_;
  Source& source_;
  const ImportOptions& options_;
  Report& report_;
  ImportedFolders records_;
  NextUids next_uids_;
  Contents contents_;
  bool may_have_missed_a_rename_ = false;
  Result<void> whole_;  // See DepartedFolders.
};

}  // namespace

// The records are read before the source, so none is of a folder that it got after our look.
Result<void> import_mail(mail::Account& account, Source& source, const ImportOptions& options,
                         Report& report) {
  return AccountImport(account, source, options, report, TRY(ImportedFolders::read(account))).run();
}

}  // namespace restante::transfer
