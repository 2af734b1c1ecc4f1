#pragma once

#include "core/mail/object_owner.h"
#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

namespace restante::transfer {

struct RestoreOptions {
  std::optional<std::uint64_t> snapshot;  // Else each account's newest.
  std::set<std::string> accounts;         // None stands for all.
  std::optional<std::string> mailbox;     // Only this one,
  std::optional<mail::UidSet> uids;       // and only these of its messages.
  bool renews_uid_validity = false;       // Clients then download everything again.
  bool sends_held_mail = false;           // Else it goes back to its authors.
  mail::ObjectOwners object_owners;
};

// What a restore with those two options reads.
Result<std::map<std::string, Repository::Found>> choose_accounts(Repository& repository,
                                                                 std::optional<std::uint64_t> snapshot,
                                                                 const std::set<std::string>& accounts);

// Repairs what is damaged, adds what the store lacks or has lost, and removes no mail that can be read. Safe
// to repeat, however it has ended. Returns the number of the newest snapshot that it used. What cannot be
// read is in the report, and is no failure of the call.
Result<std::uint64_t> restore(mail::Context& context, const std::string& repository,
                              const RestoreOptions& options, Report& report);

}  // namespace restante::transfer
