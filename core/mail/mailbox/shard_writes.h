#pragma once

#include "core/mail/mailbox/mailbox_records.h"

namespace restante::mail {

struct ShardChange {
  std::vector<Message> written;  // As the tail has them.
  std::vector<Uid> erased;
};
using ShardChanges = std::map<std::uint32_t, ShardChange>;

// Brings these shards to the MODSEQ of `header`, with its range edits up to there. Deferred. A shard that is
// as far already stays as it is.
Result<void> write_shards(Context& context, const MailboxRef& ref, const MailboxHeader& header,
                          ShardChanges changes);

}  // namespace restante::mail
