#pragma once

#include <functional>
#include <vector>

#include "core/access/mailbox.h"
#include "core/access/service.h"

namespace restante::access {

// A user's name, or "anyone". Refusal::no_such_user.
Result<mail::AccountId> find_grantee(const Service& service, const std::string& name);

struct Grant {
  std::string name;
  mail::Rights rights;
  bool is_owner = false;
};
// With the owner, unless the mailbox is public, and without grantees that have been purged.
Result<std::vector<Grant>> read_acl(Principal& principal, const Mailbox& mailbox);

// Durable on success. A refusal if the owner would lose any right.
Result<void> change_rights(Principal& principal, const Mailbox& mailbox, const mail::AccountId& grantee,
                           const std::function<mail::Rights(mail::Rights before)>& change);

// Moves the grantees' subscriptions to the new names of a renamed account's mailboxes. Safe to repeat.
Result<void> move_subscriptions(mail::Context& context, const std::string& former_name,
                                const mail::User& owner);

}  // namespace restante::access
