#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/mail/account/account.h"
#include "core/mail/mailbox/mailbox_records.h"

namespace restante::undo {

// Picks messages by what they say. Each condition that is given must hold.
struct MessageFilter {
  bool is_empty() const { return message_id.empty() && text.empty(); }
  Result<void> check() const;  // Errc::invalid.

  enum class Verdict : std::uint8_t { no, yes, unreadable };
  Result<std::vector<Verdict>> judge(mail::Account& account, std::span<const mail::Message> messages) const;

  std::string message_id;  // With or without its brackets.
  std::string text;        // A substring of the header or the body, as for IMAP's TEXT.
};

std::vector<mail::Message> in_order(const mail::Messages& messages);

}  // namespace restante::undo
