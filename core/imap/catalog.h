// Which mailboxes a user can reach, and with what rights. One on which the user has no right that would
// show it answers in every way like one that does not exist.

#pragma once

#include <string>
#include <vector>

#include "core/mail/account.h"
#include "core/mail/flags.h"

namespace restante::imap {

struct Session;

struct Box {
  bool has_private_seen() const;  // Each reader has \Seen marks of their own.
  mail::FlagScope flag_scope() const;
  std::string object_id() const { return "F" + ref.id.hex(); }

  std::string name;
  mail::MailboxRef ref;
  mail::Rights rights;
};

// Where a name leads, whether or not a mailbox is there.
struct Place {
  mail::Account owner;
  std::string name;  // In that account.
};
Result<Place> find_place(Session& session, const std::string& name);

// Errc::not_found, or a refusal unless the user has all rights in `needed`.
Result<Box> find_box(Session& session, const std::string& name, std::string_view needed);
// For where mail is to go: a refusal with TRYCREATE in place of Errc::not_found.
Result<Box> find_target(Session& session, const std::string& name);
Result<void> refresh_rights(Session& session, Box& box);
mail::Rights rights_of(const Session& session, const mail::AccountId& owner, const mail::MailboxEntry& entry);
std::unexpected<Error> no_permission();

struct ListedBox : Box {
  mail::MailboxEntry entry;
  bool is_changing = false;  // An intent is open, so the entry may lag behind the mailbox.
};
// All that the user may look up. A use that no mailbox has been given goes to the one of its name.
Result<std::vector<ListedBox>> list_boxes(Session& session, bool only_personal = false);

inline constexpr std::array special_uses = {"Archive", "Drafts", "Junk", "Sent", "Trash"};
Result<std::string> special_use_named(std::string_view attribute);  // From such as "\sent"; else a refusal.

}  // namespace restante::imap
