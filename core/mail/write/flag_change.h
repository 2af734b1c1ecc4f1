#pragma once

#include <span>

#include "core/mail/mailbox/mailbox_records.h"

namespace restante::mail {

struct FlagRequest {
  UidSet uids;
  FlagEdit edit;
  std::optional<ModSeq> unchanged_since;  // Messages that are newer are left alone.
  // Get a new MODSEQ even if their flags stay, as something that is kept elsewhere has changed.
  UidSet renewed;
};

struct FlagChange {
  struct Answer {
    Messages messages;  // Those that exist and were not left alone, as they then are.
    UidSet left_alone;
  };

  std::vector<Answer> answers;  // One for each request.
  ModSeq modseq = 0;            // 0 if nothing had to change.
};

// Carries out the requests in their order, in one durable commit, so together they should name no more than
// Limits::batch_edits(). After a failure, all of it may be done, or none.
Result<FlagChange> change_flags(Context& context, const MailboxRef& mailbox,
                                std::span<const FlagRequest> requests);

struct RangeChange {
  UidSet done;        // The others are left for change_flags().
  ModSeq modseq = 0;  // 0 if it is plain that nothing had to change.
};

// The same for the shards that `uids` covers whole, however many messages they have.
Result<RangeChange> change_flags_by_range(Context& context, const MailboxRef& mailbox, const UidSet& uids,
                                          const FlagEdit& edit);

}  // namespace restante::mail
