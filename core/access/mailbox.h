#pragma once

#include <string>

#include "core/access/principal.h"
#include "core/mail/mailbox/flags.h"

namespace restante::access {

// What can be done with a mailbox. mailbox.cpp says which rights each takes.
enum class Action : std::uint8_t {
  know_of,  // Without this, the mailbox answers in every way like one that does not exist.
  list,
  read,
  insert,
  post,  // Have a script file mail there.
  create_under,
  remove,  // Delete or rename the mailbox.
  administer,
  annotate,  // Read annotations, and write private ones.
  annotate_for_all,
  // These change the messages, and so need a mailbox that is not read-only.
  change_anything,
  mark_seen,
  expunge,
  move_out,
};

// A mailbox as one principal has found it. The rights are those of that moment; see refresh_rights().
struct Mailbox {
  bool allows(Action action) const;
  // Refusal::read_only or Refusal::no_right.
  Result<void> require(Action action) const;
  Result<void> require_writable() const;
  Result<void> require_for(const mail::FlagEdit& edit) const;  // Fine if any part of it is allowed.

  mail::FlagScope flag_scope() const;  // The flags that the principal may change.

  std::string name;         // For the principal: another's begins with a shared or public prefix.
  std::string stored_name;  // In its owner's account.
  mail::MailboxRef ref;
  mail::Rights rights;
  bool is_own = false;
  bool has_private_seen = false;  // Each reader has \Seen marks of their own.
  bool is_read_only = false;
};

mail::Rights rights_of(const Principal& principal, const mail::AccountId& owner,
                       const mail::MailboxEntry& entry);

}  // namespace restante::access
