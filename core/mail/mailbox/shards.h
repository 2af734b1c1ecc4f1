#pragma once

#include "core/mail/mailbox/mailbox_records.h"

namespace restante::mail {

// Adds to `found` what the shards hold of those `uids` that it lacks, in one round trip. An entry can be
// newer than the head that named it, and a later removal can have taken it.
Result<void> read_from_shards(ObjectStore& store, const MailboxRef& mailbox, const MailboxHeader& header,
                              const UidSet& uids, Durability durability, Messages& found);

Result<void> decode_messages(const KeyValues& records, Messages& messages);

std::unexpected<Error> missing_entry(const MailboxRef& mailbox, const MailboxHeader& header,
                                     const UidSet& uids);

}  // namespace restante::mail
