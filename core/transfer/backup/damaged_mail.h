#pragma once

#include "core/transfer/intake.h"

namespace restante::transfer {

// Reads the matched messages, and expunges those that the store has lost and the source still has. Returns
// what is to be copied: those, with the flags that they had here, and all that are missing.
Result<Spool<Listed>> clear_away_damaged(mail::Context& context, const Intake& intake, const Match& match);

}  // namespace restante::transfer
