#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/access/principal.h"
#include "core/mail/changes/change_log.h"

namespace restante::access {

// Where the change logs stand of all accounts in which a principal can have mailboxes.
class CatalogPosition {
 public:
  // Moves to the present, and returns the mailboxes that may have changed on the way, hidden ones too. None
  // if anything may have, subscriptions and annotations included: then look at all of it, after this call.
  Result<std::optional<std::set<mail::MailboxRef>>> advance(Principal& principal);

 private:
  struct Place {
    mail::LogPosition log;
    std::uint64_t news = 0;
  };

  // Returns whether it could name all that has changed there.
  Result<bool> advance_in(mail::Account account, std::set<mail::MailboxRef>& changed);

  std::map<mail::AccountId, Place> places_;
};

}  // namespace restante::access
