#pragma once

#include "core/mail/account/account.h"

namespace restante::transfer {

// Keeps other writers out of an account while a transfer gives out its source's UIDs. Nothing breaks if it
// lapses: a message whose UID has been taken gets another.
class AccountHold : Pinned {
 public:
  static constexpr Duration lifetime = 15s;

  // First waits out the lock of a run that was killed. Errc::busy if another is still at work.
  static Result<void> with(mail::Account& account, const std::function<Result<void>(AccountHold&)>& body);

  mail::Account& account() { return account_; }
  Result<void> take();  // Until the end of with().

 private:
  AccountHold(mail::Account& account, TaskGroup& tasks) : account_(account), tasks_(tasks) {}

  mail::Account& account_;
  TaskGroup& tasks_;
  bool is_taken_ = false;
};

}  // namespace restante::transfer
