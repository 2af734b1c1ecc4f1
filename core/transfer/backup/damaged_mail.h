#pragma once

#include "core/transfer/intake.h"

namespace restante::transfer {

// Reads the matched messages. Those that the store has lost and the source still has are expunged, and leave
// `match`, so that they are copied like any that is missing. `listing` is the intake's, and gets their flags.
Result<void> clear_away_damaged(mail::Context& context, const Intake& intake, FolderListing& listing,
                                Match& match);

}  // namespace restante::transfer
