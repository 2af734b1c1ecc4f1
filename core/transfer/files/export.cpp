#include "core/transfer/files/export.h"

#include <fmt/core.h>

#include "core/mail/account/registry.h"
#include "core/mail/account/scripts.h"
#include "core/mail/sharing/annotations.h"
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

Result<void> export_mailbox(mail::Context& context, mail::MailboxView& view, const FolderTarget& target,
                            ExportFormat format) {
  Result<std::unique_ptr<FolderWriter>> writer =
      format == ExportFormat::maildir ? write_maildir(target) : write_mbox(target);
  TRY(tolerate(Errc::too_large, writer));
  if (!target.report.accept(target.mailbox, writer)) return {};
  for (const mail::UidSet& part : view.uids().split(entries_at_once)) {
    const Result<Entries> entries = read_entries(view, part);
    if (failed_with(entries, Errc::not_found)) break;
    TRY(tolerate(Errc::not_found, entries));
    for (const auto& [uid, error] : entries->damaged)
      target.report.failure(place_of_message(target.mailbox, uid), error.message);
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

}  // namespace

Result<void> make_export_directory(Disk& disk, const std::string& directory) {
  TRY(disk.apply(DiskBatch().make_directory(directory)));
  return TRY(disk.list(directory)).empty() ? Result<void>() : fail(Errc::exists, directory + " is not empty");
}

Result<void> export_mail(mail::Account& account, const std::string& directory, ExportFormat format,
                         Report& report, const ShownName& shown_in_site) {
  mail::Context& context = account.context();
  Disk& disk = context.ports().disk;
  const std::vector<mail::MailboxEntry> entries = TRY(list_mailboxes(account));
  TRY(make_export_directory(disk, directory));
  TRY(name_settings(account, entries, shown_in_site != nullptr, report));
  FileWrites files(disk, directory);
  for (const mail::MailboxEntry& entry : entries) {
    Result<mail::MailboxView> view = mail::MailboxView::open(context, {account.id(), entry.id});
    if (failed_with(view, Errc::not_found) && !TRY(account.is_active(entry.id))) continue;
    if (report.accept(entry.name, view))
      TRY(export_mailbox(context, *view, {files, directory, entry.name, view->header(), report}, format));
  }
  std::vector<std::string> subscriptions = TRY(list_subscriptions(account));
  if (shown_in_site) std::ranges::transform(subscriptions, subscriptions.begin(), shown_in_site);
  TRY(files.create(directory + (format == ExportFormat::maildir ? "/subscriptions" : "/.subscriptions"),
                   subscriptions_file(subscriptions)));
  TRY(export_scripts(account, files, directory + (format == ExportFormat::maildir ? "/sieve" : "/.sieve"),
                     report));
  return files.flush();
}

}  // namespace restante::transfer
