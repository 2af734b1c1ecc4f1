#include "core/transfer/backup/damaged_account.h"

#include <fmt/format.h>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/expunge.h"
#include "core/repair/recount.h"
#include "core/repair/references.h"
#include "core/repair/salvage/account_salvage.h"
#include "core/repair/salvage/directory_salvage.h"
#include "core/repair/salvage/orphans.h"
#include "core/repair/salvage/structure.h"
#include "io/counted.h"

namespace restante::transfer {
namespace {

repair::Report repairs_into(Report& report) {
  return {true, [&report](const repair::Finding& it) {
            const std::string place = it.account.empty() ? "the store" : it.account;
            it.repaired ? report.notice(place, fmt::format("repaired {}: {}", it.kind, it.detail))
                        : report.failure(place, fmt::format("{}: {}", it.kind, it.detail));
          }};
}

}  // namespace

Result<void> mend_directory(mail::Context& context, Report& report) {
  repair::Report repairs = repairs_into(report);
  return check_directory(context, true, repairs);
}

Result<void> mend_account(mail::Account& account, const std::string& name, mail::ObjectOwners object_owners,
                          Report& report) {
  repair::Report repairs = repairs_into(report);
  if (!TRY(check_structure(account, name, object_owners, repairs)))
    return fail(Errc::corrupt, "it could not be repaired");
  repairs.add_failure(name, check_history(account, name, repairs));
  if (!TRY(account.read_header()).may_have_orphans()) return {};
  TRY(check_references(account, name, object_owners, repairs));
  const mail::User user{name, account.id()};
  TRY(repair::for_each_blob_listing(
      account.context(), {&user, 1},
      [&](const mail::User&, const Result<repair::BlobListing>& listing) -> Result<void> {
        if (!listing) return std::unexpected(listing.error());
        return file_orphans(account, name, *listing, object_owners, repairs);
      }));
  return recount(account, name, repairs);
}

Result<bool> rename_if_remade(mail::Account& account, const MailboxImage& image) {
  const mail::MailboxEntry entry = TRY(account.read_entry(image.id));
  if (entry.is_remade && entry.name == repair::name_for_nameless(entry.id) && entry.name != image.name)
    TRY(tolerate(Errc::exists, rename_mailbox(account, entry.name, image.name, entry.id)));
  return entry.is_remade;
}

Result<void> note_settings_restored(mail::Account& account) {
  return account.update([](mail::AccountEdit& edit) -> Result<void> {
    edit.header.has_lost_settings = edit.header.has_lost_active_script = false;
    for (mail::MailboxEntry& entry : TRY(edit.draft.list<mail::MailboxEntry>(mail::account_key::mailboxes))) {
      if (std::exchange(entry.is_remade, false)) edit.replace(entry, entry);
    }
    return {};
  });
}

Result<void> clear_recovered(mail::Account& account, const std::string& name, Repository& repository,
                             const AccountImage& image, Report& report) {
  const std::string recovered_name = TRY(repair::private_recovered_name(account));
  const Result<mail::MailboxRef> recovered = find_mailbox(account, recovered_name);
  if (!recovered) return tolerate(Errc::not_found, recovered);
  mail::MailboxView view = TRY(mail::MailboxView::open(account.context(), *recovered));
  std::map<mail::BlobId, mail::Uid> filed;
  TRY(view.visit(view.uids(), [&](const mail::Messages& batch) -> Result<void> {
    for (const auto& [uid, message] : batch) {
      if (message.flags.has(repair::recovered_keyword)) filed[message.blob.id] = uid;
    }
    return {};
  }));

  std::set<mail::Uid> replaced;
  std::set<mail::Uid> saved_there;  // The snapshot is newer than the repair, and has them in Recovered too.
  for (const MailboxImage& mailbox : image.mailboxes) {
    if (filed.empty()) break;
    const bool is_recovered = mailbox.name == recovered_name || mailbox.id == recovered->id;
    for (const auto& [number, page] : mailbox.pages) {
      for (const MessageImage& message : TRY(repository.read<PageImage>(page)).messages) {
        if (filed.contains(message.blob))
          (is_recovered ? saved_there : replaced).insert(filed.at(message.blob));
      }
    }
  }
  for (const mail::Uid uid : saved_there) replaced.erase(uid);
  if (replaced.empty()) return {};
  mail::UidSet uids;
  for (const mail::Uid uid : replaced) uids.append(uid);
  TRY(expunge(account.context(), *recovered, uids, mail::Expunge::for_good));
  report.notice(name + ' ' + recovered_name, counted(uids.size(), "of its messages is back in its mailbox",
                                                     "of its messages are back in their mailboxes"));
  return {};
}

}  // namespace restante::transfer
