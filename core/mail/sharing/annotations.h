#pragma once

#include "core/mail/account/account.h"

// METADATA (RFC 5464). Names begin with "/shared/" or "/private/" and ignore ASCII case; each user has
// private entries of their own. Without a mailbox they are the server's.
namespace restante::mail {

inline constexpr std::size_t max_annotation_bytes = 64UZ << 10;
using Annotations = std::map<std::string, std::string>;
using AnnotationChanges = std::map<std::string, std::optional<std::string>>;

Result<Annotations> read_annotations(Context& context, const AccountId& user,
                                     const std::optional<MailboxRef>& mailbox);

// All that an account keeps for one of its mailboxes, or with the empty id for the server: the private ones
// by user, and the shared ones under `anyone`.
Result<std::map<AccountId, Annotations>> list_annotations(Account& account, const MailboxId& place);

// Durable on success, and all or nothing, except that the server's private and shared entries are one write
// each. Errc::invalid for a bad name; Errc::too_large past 256 entries or 64 KiB in one place.
Result<void> set_annotations(Context& context, const AccountId& user,
                             const std::optional<MailboxRef>& mailbox, const AnnotationChanges& changes);

}  // namespace restante::mail
