#pragma once

#include "core/mail/account.h"

// An account counts how often its sessions have been told to end. A session remembers the count at its login,
// so a kick reaches every server and depends on no clock.
namespace restante::mail {

// What decides whether a session may go on.
struct Standing {
  AccountHeader header;
  std::uint64_t kicks = 0;
};

Result<Standing> read_standing(Account& account);  // One settled read.
Result<void> kick_sessions(Account& account);      // Durable on success.

}  // namespace restante::mail
