#pragma once

#include "core/mail/account/account.h"

// A moment in which an account's mailboxes only grow, so that a reader who goes from one to the next finds a
// moving message exactly once. Deliveries go on. STORE, EXPUNGE and MOVE wait, for a few seconds at most.
//
//   After     Durable                        A writer          Who cleans up
//   1 ask     the key "z", with a random id  waits             the first writer whose patience ends
//   2 drain   and no intent that may remove  waits             the same
//   3 look    the same                       waits             the same
//   4 end     nothing                        goes on           nobody
//
// A writer that goes on removes the key in the write that announces it. So if step 4 finds its id, there has
// been no such writer, whatever the clocks say.
namespace restante::mail {

inline constexpr const char* removal_pause_key = "z";

// Runs `look`, and returns whether the removal pause has held.
Result<bool> with_removal_pause(Account& account, const std::function<Result<void>()>& look);

// For the write that announces a new intent: false if it has to wait.
Result<bool> pass_removal_pause(AccountEdit& edit, const Intent& intent);

}  // namespace restante::mail
