#pragma once

#include "core/mail/account/account.h"
#include "core/transfer/backup/public_folders.h"
#include "core/transfer/backup/records.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// Restores all that an account has beside its mail, and overwrites nothing that is set now. It borrows all
// that it is given.
class SettingsRestore : Pinned {
 public:
  // `companions` are the accounts that are restored in the same run.
  SettingsRestore(mail::Account& account, const std::string& name, const AccountImage& image,
                  const std::set<std::string>& companions, Report& report)
      : account_(account), name_(name), image_(image), companions_(companions), report_(report) {}

  // Unless the mailbox `is_new`, it gets no uses. Unless it `shares`, the
  // grants that it lacks are only named.
  Result<void> of_mailbox(const MailboxImage& image, const mail::MailboxRef& mailbox, bool is_new,
                          bool shares);
  Result<void> of_account();
  Result<void> removed_scripts();  // For an account that has its settings. None becomes active.
  Result<void> marks(const PublicFolders& remade, bool are_lost);

 private:
  Result<void> share(const MailboxImage& image, const mail::MailboxRef& mailbox, bool shares);
  Result<void> annotate(const AnnotationsByUser& by_user, const std::optional<mail::MailboxRef>& mailbox);
  Result<std::optional<mail::AccountId>> identify(const mail::AccountId& then);

  mail::Account& account_;
  const std::string& name_;
  const AccountImage& image_;
  const std::set<std::string>& companions_;
  Report& report_;
};

}  // namespace restante::transfer
