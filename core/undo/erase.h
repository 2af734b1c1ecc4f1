#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/mail/account/account.h"
#include "core/search/options.h"
#include "core/undo/message_filter.h"

namespace restante::undo {

// Which messages are to go for good. Each condition that is given must hold.
struct Erasure {
  std::string mailbox;  // That they are in, or were removed from. Not those under it.
  std::optional<mail::Uid> uid;
  MessageFilter filter;
  bool only_removed = false;  // Those that no mailbox has any more.

  bool is_dry_run = false;
  mail::Actor actor;
};

struct Erased {
  std::uint64_t messages = 0;
  std::uint64_t copies = 0;         // Of those, in mailboxes.
  std::set<std::string> mailboxes;  // That had them.
  std::uint64_t unreadable = 0;     // Damaged ones, of which it cannot be told whether they match.
};

// Removes every copy of those messages from the mailboxes, the recovery area, the history and the search
// index. Durable on success. After a failure any part may be done, and the next call does the rest.
//   Errc::denied     The account is on legal hold.
//   Errc::not_found  It knows no such mailbox, Message-ID or UID.
Result<Erased> erase(mail::Account& account, const Erasure& erasure, const search::Options& search);

}  // namespace restante::undo
