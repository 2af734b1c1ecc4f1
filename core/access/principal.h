#pragma once

#include "core/access/memory.h"
#include "core/access/refusal.h"
#include "core/mail/account/account.h"

namespace restante::access {

class EventListener;

inline std::unexpected<Error> no_permission() {
  return refuse(Refusal::no_right, "You lack the right to do that");
}

// On whose behalf a front end acts. A user's comes from sign_in().
struct Principal {
  // For the admin API, which has checked its token. It owns the account's mailboxes, the public folders too.
  static Principal administrator_of(mail::Account account, mail::Actor actor = {}) {
    return {.account = std::move(account), .is_master = true, .actor = std::move(actor)};
  }

  const mail::AccountId& id() const { return account.id(); }
  mail::Context& context() const { return account.context(); }
  Result<Reservation> reserve(std::uint64_t bytes) const { return Reservation::take(memory, id(), bytes); }
  Result<void> require_master() const { return is_master ? Result<void>() : no_permission(); }

  // For the history of the account that the principal changes.
  using Details = std::map<std::string, std::string>;
  mail::HistoryEvent event(mail::HistoryEvent::Kind kind, Details details = {}) const {
    return {kind, actor, std::move(details)};
  }

  mail::Account account;
  bool is_master = false;  // A master user has logged in for the account.
  MemoryBudget memory;
  bool is_dismissed = false;  // By a kick, a lock or a purge. Long work stops.
  EventListener* listener = nullptr;
  mail::Actor actor;
};

}  // namespace restante::access
