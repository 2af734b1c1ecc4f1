#pragma once

#include <cstddef>
#include <vector>

#include "core/mail/mailbox.h"

namespace restante::mail {

inline constexpr std::size_t max_flag_batch = 256;

struct FlagChange {
  Messages messages;  // Those that exist, as they then are.
  ModSeq modseq = 0;  // 0 if none had to change.
};

// Edits the flags of up to `max_flag_batch` messages in one durable commit. After a failure, all of them may
// have been edited, or none.
Result<FlagChange> change_flags(Context& context, const MailboxRef& mailbox, const std::vector<Uid>& uids,
                                const FlagEdit& edit);

}  // namespace restante::mail
