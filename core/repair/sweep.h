#pragma once

#include "core/mail/object_owner.h"
#include "core/repair/report.h"

namespace restante::repair {

struct SweepOptions {
  mail::ObjectOwners object_owners;
  std::size_t names_per_run = 250'000;  // Held in memory between two checkpoints.
  std::uint32_t partitions = 256;       // One partition's names are in memory while they are judged.
  std::function<void(const std::string& stage)> on_stage;
};

// Lists both pools to find what no intent names, which only a very late write can leave. It goes on where an
// interrupted sweep of the same kind stopped. Errc::busy while another one runs.
Result<void> sweep(mail::Context& context, const SweepOptions& options, Report& report);

}  // namespace restante::repair
