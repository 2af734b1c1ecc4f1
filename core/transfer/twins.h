#pragma once

#include "core/transfer/import_plan.h"
#include "core/transfer/intake.h"

namespace restante::transfer {

// Where a source knows messages only by their bytes, and has lost one of several identical ones, nothing but
// a UID tells which. So before `departed` are expunged, the flags that were set on each here, other than
// \Deleted, go to the last of `kept` that has the same bytes. Durable on success, and safe to repeat.
Result<void> pass_flags_to_twins(mail::Context& context, const Intake& intake,
                                 std::span<const ImportPlan::Departed> departed, const mail::UidSet& kept);

}  // namespace restante::transfer
