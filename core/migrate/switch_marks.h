#pragma once

#include "core/auth/users.h"
#include "core/migrate/roster.h"

namespace restante::migrate {

// Which accounts may be in use here. No command switches a site, so a final run marks those that it finds
// safe, and a later run takes the marks back once it sees that the switch was put off.
class SwitchMarks : Pinned {
 public:
  explicit SwitchMarks(auth::Users& users) : users_(users), run_(users.context().now()) {}

  // Call it first, and before the run changes any mail, which would look like use.
  Result<void> review(OldSite& site, const transfer::Spool<OldUser>& users, const Choice& choice,
                      std::size_t jobs);
  Result<void> mark(const std::string& name);  // Deferred.
  Result<bool> may_have_switched(const mail::User& user);

 private:
  // A domain's accounts that one run has marked. They switch together or not at all.
  using Batch = std::pair<std::string, WallTime>;

  Result<void> for_each_account(const Choice& choice,
                                const std::function<Result<void>(const mail::User&)>& visit);
  Result<void> look_here(const mail::User& user);
  Result<void> look_there(OldSite& site, const OldUser& old);
  Result<void> unmark_if_put_off(const mail::User& user);

  auth::Users& users_;
  WallTime run_;
  std::set<std::string> domains_in_use_;
  std::set<Batch> undecided_;
  std::set<Batch> put_off_;
};

}  // namespace restante::migrate
