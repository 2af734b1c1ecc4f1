#pragma once

#include <optional>

#include "core/mail/ids.h"
#include "io/clock.h"

namespace restante::transfer {

// A lost store may have gone on after its last snapshot, and clients remember what it told them. So a mailbox
// that comes back with its UIDVALIDITY passes over all UIDs that the lost one can have given out.
inline constexpr mail::Uid least_uid_gap = 1U << 20;

// Where its UIDs go on. None if too few would be left, and it needs a new UIDVALIDITY. `age` is that of the
// account's newest snapshot.
std::optional<mail::Uid> uid_next_after_gap(mail::Uid uid_next, Duration age);

}  // namespace restante::transfer
