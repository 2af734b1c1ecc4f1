#include "core/transfer/files/export.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/mail/account/registry.h"
#include "core/mail/account/scripts.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/annotations.h"
#include "core/transfer/files/checksum.h"
#include "core/transfer/files/file_writes.h"
#include "core/transfer/files/folder_writer.h"
#include "core/transfer/files/names.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::uint32_t entries_at_once = 1024;

// A message is begun only once all of it has been read, since nothing can be taken back from an mbox. For one
// of several chunks, that takes a second reading.
class Messages final : public Receiver {
 public:
  Messages(mail::Context& context, const mail::MailboxRef& mailbox, const FolderTarget& target,
           FolderWriter& writer, std::span<const mail::Message> messages)
      : context_(context), mailbox_(mailbox), target_(target), writer_(writer), messages_(messages) {}

  Result<void> write(std::string_view bytes) override {
    last_piece_ = bytes;
    return {};
  }

  Result<void> end(std::size_t index, const Result<void>& outcome) override {
    const mail::Message& message = messages_[index];
    const std::string piece = std::exchange(last_piece_, {});
    if (failed_with(outcome, Errc::not_found)) return {};
    if (!target_.report.accept(place_of_message(target_.mailbox, message.uid), outcome)) return {};
    TRY(writer_.begin(message));
    TRY(piece.size() == message.blob.size ? writer_.write(piece) : read_again(message.blob));
    ++target_.report.counts.copied;
    target_.report.counts.bytes += message.blob.size;
    return writer_.end();
  }

 private:
  Result<void> read_again(const mail::Blob& blob) {
    return bytes_of(context_.store(), mailbox_.account,
                    blob)(std::bind_front(&FolderWriter::write, &writer_));
  }

  mail::Context& context_;
  const mail::MailboxRef& mailbox_;
  const FolderTarget& target_;
  FolderWriter& writer_;
  std::span<const mail::Message> messages_;
  std::string last_piece_;
};

bool is_at_or_under_given(std::string_view mailbox, const std::string& given) {
  return mail::is_at_or_under(mailbox, mail::with_canonical_inbox(given));
}

bool lets_through(const ExportFilter& filter, std::string_view mailbox) {
  return filter.mailboxes.empty() ||
         std::ranges::any_of(filter.mailboxes, std::bind_front(is_at_or_under_given, mailbox));
}

bool lets_through(const ExportFilter& filter, std::chrono::sys_seconds arrival) {
  return (!filter.since || arrival >= *filter.since) && (!filter.before || arrival < *filter.before);
}

Result<std::vector<mail::MailboxEntry>> choose_mailboxes(std::vector<mail::MailboxEntry> entries,
                                                         const ExportFilter& filter) {
  for (const std::string& given : filter.mailboxes) {
    if (std::ranges::none_of(entries, [&](const auto& it) { return is_at_or_under_given(it.name, given); }))
      return fail(Errc::not_found, fmt::format("there is no mailbox {:?}", given));
  }
  std::erase_if(entries, [&](const mail::MailboxEntry& it) { return !lets_through(filter, it.name); });
  return entries;
}

Result<void> export_mailbox(mail::Context& context, mail::MailboxView& view, const FolderTarget& target,
                            const ExportOptions& options) {
  Result<std::unique_ptr<FolderWriter>> writer =
      options.format == ExportFormat::maildir ? write_maildir(target) : write_mbox(target);
  TRY(tolerate(Errc::too_large, writer));
  if (!target.report.accept(target.mailbox, writer)) return {};
  for (const mail::UidSet& part : view.uids().split(entries_at_once)) {
    Result<Entries> entries = read_entries(view, part);
    if (failed_with(entries, Errc::not_found)) break;
    TRY(tolerate(Errc::not_found, entries));
    for (const auto& [uid, error] : entries->damaged)
      target.report.failure(place_of_message(target.mailbox, uid), error.message);
    std::erase_if(entries->messages,
                  [&](const mail::Message& it) { return !lets_through(options.filter, it.received.utc); });
    Messages receiver(context, view.ref(), target, **writer, entries->messages);
    TRY(read_stored(context, view.ref(), entries->messages, receiver));
    target.report.progress(target.mailbox);
  }
  ++target.report.counts.folders;
  return (*writer)->finish();
}

// Damage to them stops no mail.
Result<bool> has_annotations(mail::Account& account, const mail::MailboxId& mailbox) {
  const auto annotations = list_annotations(account, mailbox);
  TRY(tolerate(Errc::corrupt, annotations));
  return !annotations || !annotations->empty();
}

// Neither format has a place for them.
Result<void> name_settings(mail::Account& account, std::span<const mail::MailboxEntry> entries,
                           bool is_of_site, Report& report) {
  const auto name = [&](const std::string& place, const std::string& what) {
    report.notice(place, "the export leaves out its " + what + "; a backup does not");
  };
  if (TRY(has_annotations(account, {}))) name("the account", "annotations");
  for (const mail::MailboxEntry& entry : entries) {
    if (!entry.acl.empty() && !is_of_site) name(entry.name, "rights");
    if (!entry.uses.empty() && !is_of_site) name(entry.name, "special use");
    if (entry.annotated > 0 && TRY(has_annotations(account, entry.id))) name(entry.name, "annotations");
  }
  return {};
}

// Each format takes the other's name of the directory for a mailbox's.
Result<void> export_scripts(mail::Account& account, FileWrites& files, const std::string& directory,
                            Report& report) {
  const Result<mail::Scripts> scripts = list_scripts(account);
  if (!report.accept("the scripts", scripts) || scripts->all.empty()) return {};
  files.batch().make_directory(directory);
  for (const mail::StoredScript& script : scripts->all) {
    const std::string name = script.name + ".sieve";
    if (report.accept("the script " + script.name, check_file_name(name)))
      TRY(files.create(fmt::format("{}/{}", directory, name), script.text));
  }
  return scripts->active.empty() ? Result<void>()
                                 : files.create(directory + "/active", scripts->active + '\n');
}

Result<void> export_subscriptions(FileWrites& files, const ExportOptions& options,
                                  const std::vector<std::string>& names) {
  const char* file = options.format == ExportFormat::maildir ? "/subscriptions" : "/.subscriptions";
  return files.create(options.directory + file, subscriptions_file(names));
}

Result<void> export_account(mail::Account& account, std::span<const mail::MailboxEntry> entries,
                            FileWrites& files, const ExportOptions& options, const ShownName& shown_in_site,
                            Report& report) {
  mail::Context& context = account.context();
  const std::string& directory = options.directory;
  const bool is_maildir = options.format == ExportFormat::maildir;
  TRY(name_settings(account, entries, shown_in_site != nullptr, report));
  if (is_maildir) make_maildir(files, directory);  // Also if INBOX is left out.
  for (const mail::MailboxEntry& entry : entries) {
    Result<mail::MailboxView> view = mail::MailboxView::open(context, {account.id(), entry.id});
    if (failed_with(view, Errc::not_found) && !TRY(account.is_active(entry.id))) continue;
    if (report.accept(entry.name, view))
      TRY(export_mailbox(context, *view, {files, directory, entry.name, view->header(), report}, options));
  }
  std::vector<std::string> subscriptions = TRY(list_subscriptions(account));
  std::erase_if(subscriptions, [&](const std::string& it) { return !lets_through(options.filter, it); });
  if (shown_in_site) std::ranges::transform(subscriptions, subscriptions.begin(), shown_in_site);
  TRY(export_subscriptions(files, options, subscriptions));
  // A part of the mail may be meant for someone else.
  if (options.filter != ExportFilter()) return {};
  return export_scripts(account, files, directory + (is_maildir ? "/sieve" : "/.sieve"), report);
}

// Among mboxes, Dovecot shows every file as a mailbox, but for those in its own directory.
Result<void> finish_export(FileWrites& files, const ExportOptions& options) {
  const std::string directory = options.directory + (options.format == ExportFormat::mbox ? "/.imap" : "");
  files.batch().make_directory(directory);
  return files.finish_export(directory + '/' + checksums_file);
}

}  // namespace

Result<void> export_mail(mail::Account& account, const ExportOptions& options, Report& report) {
  const std::vector<mail::MailboxEntry> entries =
      TRY(choose_mailboxes(TRY(list_mailboxes(account)), options.filter));
  FileWrites files(account.context().ports().disk, options.directory);
  TRY(files.begin_export());
  TRY(export_account(account, entries, files, options, nullptr, report));
  return finish_export(files, options);
}

Result<void> export_no_mail(Disk& disk, const ExportOptions& options) {
  mail::MailboxEntry inbox;
  inbox.name = mail::inbox_name;
  TRY(choose_mailboxes({inbox}, options.filter));
  FileWrites files(disk, options.directory);
  TRY(files.begin_export());
  TRY(export_subscriptions(files, options, {}));  // sha256sum refuses an empty list.
  return finish_export(files, options);
}

Result<void> export_into_site(mail::Account& account, const std::string& site, const std::string& maildir,
                              const ShownName& shown, Report& report) {
  FileWrites files(account.context().ports().disk, site);
  TRY(export_account(account, TRY(list_mailboxes(account)), files, {.directory = maildir}, shown, report));
  return files.flush();
}

}  // namespace restante::transfer
