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

}  // namespace restante::mail
