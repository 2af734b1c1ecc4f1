#pragma once

#include "core/auth/users.h"
#include "core/migrate/carried.h"
#include "core/migrate/survey.h"

// What an account has beside its mail, in the groups that carry() takes. They borrow their arguments.
namespace restante::migrate {

inline constexpr const char* login_group_id = "login";

std::string obstacle_of(const OldLogin& login);  // Empty if it can come into the store.
Result<SettingGroup> login_settings(auth::Users& users, const mail::User& user, const OldLogin& login);
// Names a password that could not come, until another source has the user or an operator has set one.
Result<void> check_login(auth::Users& users, const std::string& name, const OldLogin& login,
                         transfer::Report& report);
Result<SettingGroup> account_settings(mail::Account& account, const Survey& survey, bool with_quota);
Result<SettingGroup> script_settings(mail::Account& account, const mail::Scripts& scripts);
// Names those that do not compile. The active one is a failure.
void check_scripts(const mail::Scripts& scripts, transfer::Report& report);

struct MailboxWishes {
  struct Grantee {
    mail::AccountId account;
    mail::Rights rights;
  };

  const FolderSurvey& survey;
  std::vector<Grantee> grantees;
  bool counts = true;  // Against the quota.
};
Result<SettingGroup> mailbox_settings(mail::Account& account, const mail::MailboxEntry& mailbox,
                                      const MailboxWishes& wishes);
Result<SettingGroup> reader_settings(mail::Account& reader, const mail::MailboxEntry& public_folder,
                                     const PublicMarks& marks);

}  // namespace restante::migrate
