#pragma once

#include "core/auth/users.h"
#include "core/migrate/naming.h"
#include "core/migrate/rate_limit.h"
#include "core/migrate/settings.h"

namespace restante::migrate {

struct MoveOptions {
  access::Naming naming;
  bool accepts_new_names = false;
  bool is_final = false;  // Then it also removes, and verifies.
  bool compares_bytes = false;
  bool brings_back = false;
  std::uint64_t max_message_bytes = UINT64_MAX;
  std::uint64_t bytes_per_second = 0;
};

// Moves one account at a time for each fiber that calls it. What it cannot bring is a failure in the report,
// and an error says that it had to stop. Both moves return Survey::digest() from before they read any mail.
class AccountMover : Pinned {
 public:
  AccountMover(mail::Context& context, auth::Options users, OldSite& site, const MoveOptions& options);

  // They come first, as `reader` sees them.
  Result<mail::BlobId> move_public_folders(const OldUser& reader, transfer::Report& report);
  Result<mail::BlobId> move(const OldUser& user, transfer::Report& report);

  // The same digests, as of now.
  Result<mail::BlobId> look_at_public_folders(const OldUser& reader);
  Result<mail::BlobId> look_at(const OldUser& user);

  auth::Users& users() { return users_; }

 private:
  using Session = transfer::remote::Session;
  using Mailboxes = std::map<std::string, mail::MailboxEntry>;

  Result<mail::User> provide_account(const std::string& name);
  Result<std::unique_ptr<Session>> open_public_folders(const OldUser& reader);
  Result<mail::BlobId> look(const OldUser& user, Session& session, const Survey::Wish& wish);
  Survey::Wish wish_for(const mail::AccountId& reader) const;
  Result<void> move_mail(mail::Account& account, const OldUser* owner, Session& session, const Survey& survey,
                         transfer::Report& report);
  // Returns the mailboxes, by the server's names.
  Result<Mailboxes> add_mailbox_settings(mail::Account& account, const std::string& owner,
                                         const Survey& survey, std::vector<SettingGroup>& groups,
                                         transfer::Report& report);
  Result<std::vector<MailboxWishes::Grantee>> grantees_of(const FolderSurvey& folder,
                                                          const std::string& owner, const std::string& place,
                                                          transfer::Report& report);
  Result<std::vector<SettingGroup>> own_settings(mail::Account& account, const mail::User& user,
                                                 const OldUser& old, const Survey& survey);

  mail::Context& context_;
  auth::Users users_;
  OldSite& site_;
  const MoveOptions& options_;
  RateLimit limit_;
  Mailboxes public_folders_;
};

}  // namespace restante::migrate
