#pragma once

#include "core/mail/account/account.h"

// An account counts how often its sessions have been told to end. A session remembers the count at its login,
// so a kick reaches every server and depends on no clock.
namespace restante::mail {

// What decides whether a session may go on.
struct AccountStatus {
  AccountHeader header;
  std::uint64_t kicks = 0;
};

Result<AccountStatus> read_status(Account& account);  // One settled read.
Result<void> kick_sessions(Account& account);         // Durable on success.
Result<void> count_kick(AccountEdit& edit);           // Its part in a write. Then signal the sessions.

// The object that is notified when the sessions of a name may have to end. Many names share one, so that a
// server needs few watches, and a delivery notifies none of them.
Result<ObjectId> session_signal(Context& context, const std::string& name);
void signal_sessions(Context& context, const std::string& name);  // In the background.

}  // namespace restante::mail
