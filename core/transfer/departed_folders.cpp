#include "core/transfer/departed_folders.h"

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/transfer/import_journal.h"
#include "core/transfer/removal.h"
#include "core/transfer/sorter.h"
#include "io/counted.h"

namespace restante::transfer {
namespace {

constexpr std::size_t erased_at_once = 256;

// Those that it has brought, and no other folder has too.
Result<void> remove_messages(const DepartedFolders& task, const ImportedFolder& record) {
  mail::Context& context = task.account.context();
  const Scratch scratch = Scratch::of(context);
  Sorter<mail::Uid> own(scratch);
  Sorter<mail::Uid> foreign(scratch);
  Spool<mail::BlobId> keys(scratch);
  const mail::Uid later_uids =
      task.next_uids.contains(record.mailbox) ? task.next_uids.at(record.mailbox) : 0;
  ImportJournal journal(task.account, record.mailbox);
  const std::uint64_t generation = TRY(journal.check_uids());
  TRY(journal.for_each([&](const mail::BlobId& key, const ImportJournal::Entry& entry) -> Result<void> {
    const bool is_own = entry.origin == record.origin && entry.uid < later_uids;
    if (is_own) TRY(keys.push(key));
    return entry.uid == 0 ? Result<void>() : (is_own ? own : foreign).push(entry.uid);
  }));
  const mail::UidSet brought = TRY(as_set(std::move(own)));
  const mail::UidSet uids = brought - TRY(as_set(std::move(foreign)));
  const auto removed =
      TRY(expunge_beside(context, {task.account.id(), record.mailbox}, generation, uids, {}));
  if (!removed) return rebuilt_meanwhile();
  task.report.counts.expunged += *removed;
  return keys.in_windows(erased_at_once, [&](std::span<const mail::BlobId> window) {
    for (const mail::BlobId& key : window) journal.erase(key);
    return journal.write();
  });
}

//   After      Durable                      A reader sees      The next run
//   1 expunge  the messages' removal        what else it has   finds nothing more to remove
//   2 delete   and the mailbox's, if empty  no mailbox         erases the record
//   3 record   and the record's             the same           has nothing to do
Result<void> remove_folder(const DepartedFolders& task, const ImportedFolder& record, bool is_shared) {
  TRY(remove_messages(task, record));
  const mail::MailboxView view =
      TRY(mail::MailboxView::open(task.account.context(), {task.account.id(), record.mailbox}));
  if (!view.uids().empty()) {
    task.report.notice(record.name, "it is no longer in the source, and stays for " +
                                        counted(view.uids().size(), "other message"));
  } else if (!is_shared) {
    TRY(delete_mailbox_if_unchanged(task.account, record.mailbox, view.header().modseq));
    task.report.notice(record.name, "it is no longer in the source, and has been deleted here");
  }
  return task.records.replace(record, std::nullopt);
}

// `others` are those of the same mailbox.
Result<void> follow_departure(const DepartedFolders& task, const ImportedFolder& record,
                              std::span<const ImportedFolder> others) {
  const Result<mail::MailboxEntry> entry = task.account.read_entry(record.mailbox);
  TRY(tolerate(Errc::not_found, entry));
  // Two imports have followed one rename to different places.
  const bool is_outdated = std::ranges::count(others, record.origin, &ImportedFolder::origin) > 0;
  if (!entry || is_outdated) return task.whole ? task.records.replace(record, std::nullopt) : Result<void>();

  Result<void> gone = task.source.check_gone(record.place);
  if (gone) gone = task.whole;
  if (gone && record.name == mail::inbox_name) gone = fail(Errc::io, "every account has one");
  if (!gone) {
    const std::string text =
        "it seems to have left the source, and stays here, since " + gone.error().message;
    task.expunges ? task.report.failure(entry->name, text) : task.report.notice(entry->name, text);
  } else if (entry->name != record.name) {
    task.report.notice(entry->name,
                       "it is no longer in the source, and stays, since it has been renamed here");
  } else if (task.expunges) {
    return remove_folder(task, record, !others.empty());
  } else {
    task.report.notice(entry->name,
                       "it is no longer in the source; " + task.expunge_flag + " removes it here");
  }
  return {};
}

}  // namespace

Result<void> DepartedFolders::run() {
  std::set<std::string_view> present;
  for (const Folder& folder : contents.folders) present.insert(folder.place);
  const auto has_departed = [&](const ImportedFolder& it) {
    return it.source == contents.place && !present.contains(it.place);
  };
  const std::vector<ImportedFolder> all = records.all();
  std::map<mail::MailboxId, std::vector<ImportedFolder>> staying;
  std::map<mail::MailboxId, std::set<std::string>> sources;
  for (const ImportedFolder& it : all) {
    sources[it.mailbox].insert(it.source);
    if (!has_departed(it)) staying[it.mailbox].push_back(it);
    if (has_departed(it) && whole) whole = source.check_gone(it.place);
  }
  for (const ImportedFolder& it : all) {
    if (has_departed(it)) TRY(follow_departure(*this, it, staying[it.mailbox]));
    // A copy of a source in another place looks like another source.
    if (expunges && !sources[it.mailbox].contains(contents.place) && TRY(account.is_active(it.mailbox)))
      report.notice(it.name, "it has come from " + it.source + ", so --expunge leaves it alone");
  }
  return {};
}

}  // namespace restante::transfer
