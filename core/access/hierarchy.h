#pragma once

#include <set>

#include "core/access/catalog.h"

// Makes, renames and deletes mailboxes, and subscribes to names. Changes are durable on success, and have the
// errors of mail/account/registry.h, but Refusal::bad_name for its Errc::invalid.
namespace restante::access {

struct NewName {
  std::string text;
  bool must_be_nfc = true;  // Not for clients that are older than that rule.
};

Result<void> check_name(const NewName& name);  // The calls below do this too.

struct NewMailbox {
  NewName name;
  std::set<std::string> uses;
  bool inherits_acl = true;  // From the nearest ancestor that the principal knows of.
};
Result<mail::MailboxRef> create_mailbox(Principal& principal, const NewMailbox& wanted);

// Leaves the mailboxes under it. Not INBOX.
Result<void> delete_mailbox(Principal& principal, const Mailbox& mailbox);

// With the mailboxes under it that the principal may rename. Not INBOX.
Result<void> rename_mailbox(Principal& principal, const Mailbox& mailbox, const NewName& to);
// The same by name. An owner can also rename a name that only has mailboxes under it. Of INBOX, the messages
// go to a new mailbox and all else stays, as RFC 3501 has it.
Result<void> rename_by_name(Principal& principal, const std::string& from, const NewName& to);

Result<void> set_uses(Principal& principal, const Mailbox& mailbox, const std::set<std::string>& uses);

Result<void> set_subscribed(Principal& principal, const std::string& name, bool subscribed);
Result<std::vector<std::string>> list_subscriptions(Principal& principal);

}  // namespace restante::access
