#pragma once

#include "core/mail/account/account.h"
#include "scenarios/harness/letters.h"

namespace restante::scenarios {

// A Maildir whose folders change between two imports. "Plans" is renamed, and perhaps a new folder takes its
// name. "Spent" is deleted, and their subscriptions go with them. The account follows, but for what its user
// has changed meanwhile.
class ChangingFolders {
 public:
  ChangingFolders(Letters& letters, Random& random);

  Result<void> create(Disk& disk);
  // Fails unless it has read all.
  static Result<void> import(mail::Account& account);
  Result<void> change_both_sides(mail::Account& account);
  Result<void> judge(mail::Account& account) const;

 private:
  using Letter = std::uint64_t;

  Result<void> add_folder(Disk& disk, const std::string& name, std::uint32_t uid_validity);
  Result<void> deliver(mail::Account& account, const std::string& name);

  Letters& letters_;
  Random& random_;
  std::string new_name_;
  std::map<std::string, std::set<Letter>> expected_;  // By mailbox.
  mail::MailboxId plans_;
};

}  // namespace restante::scenarios
