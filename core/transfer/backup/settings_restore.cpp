#include "core/transfer/backup/settings_restore.h"

#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"

namespace restante::transfer {

Result<void> SettingsRestore::of_mailbox(const MailboxImage& image, const mail::MailboxRef& mailbox,
                                         bool is_new, bool shares) {
  if (is_new && !image.counts) TRY(set_counted(account_, mailbox.id, false));
  if (is_new && !image.uses.empty()) TRY(set_uses(account_, mailbox.id, image.uses));
  if (!image.acl.empty()) TRY(share(image, mailbox, shares));
  if (std::ranges::binary_search(image_.subscriptions, image.name))
    TRY(set_subscribed(account_, image.name, true));
  return annotate(image.annotations, mailbox);
}

Result<void> SettingsRestore::share(const MailboxImage& image, const mail::MailboxRef& mailbox, bool shares) {
  const std::map<mail::AccountId, mail::Rights> present = TRY(account_.read_entry(mailbox.id)).acl;
  for (const auto& [then, rights] : image.acl) {
    const std::optional<mail::AccountId> now = TRY(identify(then));
    if (now && present.contains(*now)) continue;
    if (now && shares) {
      TRY(set_rights(account_, mailbox.id, *now, rights));
    } else if (now || image_.names.contains(then)) {
      const std::string whom = image_.names.contains(then) ? image_.names.at(then) : "anyone";
      report_.notice(name_ + ' ' + image.name,
                     "it is no longer shared with " + whom + ", who had the rights " + rights.text());
    }
  }
  return {};
}

// The quota comes last, so that an account that was over it gets all its mail.
Result<void> SettingsRestore::of_account() {
  const std::vector<std::string> subscribed = TRY(list_subscriptions(account_));
  for (const std::string& name : image_.subscriptions) {
    if (!std::ranges::binary_search(subscribed, name)) TRY(set_subscribed(account_, name, true));
  }
  TRY(annotate(image_.annotations, std::nullopt));
  TRY(add_missing_tracking(account_, image_.tracking));
  TRY(add_missing_scripts(account_, image_.scripts));
  const bool has_quota = TRY(account_.read_header()).quota != mail::Usage();
  return has_quota ? Result<void>() : set_quota(account_, image_.quota);
}

Result<void> SettingsRestore::removed_scripts() {
  return add_missing_scripts(account_, {.all = image_.scripts.all});
}

Result<void> SettingsRestore::annotate(const AnnotationsByUser& by_user,
                                       const std::optional<mail::MailboxRef>& mailbox) {
  if (by_user.empty()) return {};
  AnnotationsByUser present = TRY(list_annotations(account_, mailbox ? mailbox->id : mail::MailboxId()));
  for (const auto& [then, annotations] : by_user) {
    const std::optional<mail::AccountId> now = TRY(identify(then));
    if (!now) continue;
    mail::AnnotationChanges changes(annotations.begin(), annotations.end());
    std::erase_if(changes, [&](const auto& it) { return present[*now].contains(it.first); });
    if (!changes.empty()) TRY(set_annotations(account_.context(), *now, mailbox, changes));
  }
  return {};
}

Result<void> SettingsRestore::marks(const PublicFolders& remade, bool are_lost) {
  mail::Account commons(account_.context(), mail::public_account);
  for (const auto& [folder, marked] : image_.seen_marks) {
    if (const std::optional<mail::MailboxId> now = remade.id_of(folder)) {
      const mail::UidSet uids = TRY(remade.uids_of(folder, marked));
      // Where the reader's marks are still there, only those of messages with new UIDs are wanted.
      const bool has_marks = *now == folder && account_.id() == image_.id && !are_lost;
      TRY(set_seen_marks(account_, *now, has_marks ? uids - marked : uids, true));
    } else if (account_.id() != image_.id || are_lost) {
      const Result<bool> is_original = commons.is_active(folder);
      TRY(tolerate(Errc::no_account, is_original));
      if (is_original.value_or(false)) {
        TRY(set_seen_marks(account_, folder, marked, true));
      } else {
        report_.notice(name_, "its \\Seen marks in a public folder come back only in one run with #public");
      }
    }
  }
  return {};
}

// Who has an id of the snapshot now. Someone who has taken a purged name inherits nothing.
Result<std::optional<mail::AccountId>> SettingsRestore::identify(const mail::AccountId& then) {
  if (then == mail::anyone) return then;
  if (then == image_.id) return account_.id();
  const auto name = image_.names.find(then);
  if (name == image_.names.end()) return std::nullopt;
  mail::Directory directory(account_.context());
  const mail::NameRecord entry = TRY(directory.read_entry(name->second));
  if (!entry.is_active_for(then)) {
    const Result<mail::User> renamed = directory.find_by_account(then);
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, renamed)));
    if (renamed) return then;
  }
  const bool is_the_same =
      entry.account == then || entry.last_uid_validity == 0 || companions_.contains(name->second);
  return entry.state == mail::NameRecord::State::active && is_the_same ? std::optional(entry.account)
                                                                       : std::nullopt;
}

}  // namespace restante::transfer
