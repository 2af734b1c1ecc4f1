#pragma once

#include "core/migrate/account_mover.h"
#include "core/migrate/roster.h"

namespace restante::migrate {

// Hears how a run goes. No call suspends.
class Watcher : public Port {
 public:
  virtual void hear(const std::string& account, const transfer::Report::Remark& remark) = 0;
  virtual void add_progress(const transfer::Report::Counts& more) = 0;
  virtual void end_account(const std::string& account, bool is_whole) = 0;
  // Only in a final run, after all have ended. `objection` is empty for one that is safe to switch.
  virtual void give_verdict(const std::string& account, const std::string& objection) = 0;
};

struct SiteMove {
  // Fails only if it cannot go through the accounts.
  Result<void> run(const transfer::Spool<OldUser>& users);

  AccountMover& mover;
  OldSite& site;
  Watcher& watcher;
  std::optional<OldUser> reader_of_public_folders;
  std::size_t jobs = 1;
  bool is_final = false;
  const Choice& choice;
};

}  // namespace restante::migrate
