#pragma once

#include "core/mail/context.h"
#include "core/repair/report.h"

// The share of a scrub that is about no account.
namespace restante::repair {

// What the store keeps below its objects, its markers, and the directory. If nothing at all is left of the
// directory, the index pool may simply be the wrong one. So that is mended only with `from_nothing`.
Result<void> check_store(mail::Context& context, bool from_nothing, Report& report);

// Lists the namespaces that all servers share, and drops their damaged values. The queues' rebuild, or a
// server's next report, then brings back what can be brought back.
Result<void> check_shared_objects(mail::Context& context, Report& report);

}  // namespace restante::repair
