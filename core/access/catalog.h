#pragma once

#include <string>
#include <vector>

#include "core/access/mailbox.h"

// Which mailboxes a principal can reach, and with what rights. Reads are settled.
namespace restante::access {

// Names are in UTF-8, with "/" between their parts.
inline constexpr std::string_view shared_root = "#shared";  // Then the owner, and their name for it.
inline constexpr std::string_view public_root = "#public";
bool is_personal(std::string_view name);
std::string_view parent_of(std::string_view name);  // Empty at the top.

std::string shared_prefix_of(const std::string& owner_name);  // With its last "/".

// Where a name leads, whether or not a mailbox is there.
struct Place {
  mail::Account owner;
  std::string name;  // In that account.
};
Result<Place> find_place(Principal& principal, const std::string& name);

// Errc::not_found unless the principal may know of the mailbox, and else a refusal unless `action` is
// allowed.
Result<Mailbox> find_mailbox(Principal& principal, const std::string& name, Action action);
// For where mail is to go: Refusal::no_target in place of Errc::not_found.
Result<Mailbox> find_target(Principal& principal, const std::string& name);
// Errc::not_found if another's mailbox has been deleted.
Result<void> refresh_rights(Principal& principal, Mailbox& mailbox);

struct ListedMailbox : Mailbox {
  mail::MailboxEntry entry;
  bool is_changing = false;  // An intent is open, so the entry may lag behind the mailbox.
};
// By its id, with the errors of find_mailbox().
Result<ListedMailbox> get_mailbox(Principal& principal, const mail::MailboxRef& ref, Action action);
// By its name in the principal's own account, whatever that name looks like.
Result<ListedMailbox> find_own_mailbox(Principal& principal, const std::string& stored_name);

Result<std::vector<ListedMailbox>> list_own_mailboxes(Principal& principal);
// Public folders included. Elsewhere a grant to anyone is usable, but not listed.
Result<std::vector<ListedMailbox>> list_shared_mailboxes(Principal& principal);
// Both, as a mail program is to see them: a special use that no mailbox has goes to the one of its name.
Result<std::vector<ListedMailbox>> list_mailboxes(Principal& principal, bool only_own = false);

inline constexpr std::array special_uses = {"Archive", "Drafts", "Junk", "Sent", "Trash"};

}  // namespace restante::access
