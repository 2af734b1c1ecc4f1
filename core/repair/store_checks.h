#pragma once

#include <set>

#include "core/mail/context.h"
#include "core/repair/report.h"

// The share of a scrub that is about no account.
namespace restante::repair {

// What the store keeps below its objects, its markers, and the directory. If nothing at all is left of the
// directory, the index pool may simply be the wrong one. So that is mended only with `from_nothing`.
Result<void> check_store(mail::Context& context, bool from_nothing, Report& report,
                         std::set<std::uint8_t>* flawed_parts = nullptr);

// A flaw that the store cannot repair can go with its message, when the accounts are repaired. So with
// `flawed_parts`, check_store() only notes its part, and this reports what is left.
Result<void> check_store_again(mail::Context& context, const std::set<std::uint8_t>& parts, Report& report);

// Lists the namespaces that all servers share, and drops their damaged values. The queues' rebuild, or a
// server's next report, then brings back what can be brought back.
Result<void> check_shared_objects(mail::Context& context, Report& report);

}  // namespace restante::repair
