#pragma once

#include "core/mail/mailbox/mailbox_records.h"

namespace restante::mail {

// Adds to `found` what the shards hold of those `uids` that it lacks, in one round trip. An entry can be
// newer than the head that named it, and a later removal can have taken it. A shard that is older than the
// head adds nothing.
Result<void> read_from_shards(ObjectStore& store, const MailboxRef& mailbox, const MailboxHeader& header,
                              const UidSet& uids, Durability durability, Messages& found);

// For each shard: its value under mailbox_key::applied, which is empty if there is none.
Result<std::map<std::uint32_t, std::string>> read_applied(ObjectStore& store, const MailboxRef& mailbox,
                                                          const std::vector<std::uint32_t>& shards);
std::optional<ModSeq> parse_applied(std::string_view value);  // None if it is damaged.

Result<void> decode_messages(const KeyValues& records, Messages& messages);

std::unexpected<Error> missing_entry(const MailboxRef& mailbox, const MailboxHeader& header,
                                     const UidSet& uids);

}  // namespace restante::mail
