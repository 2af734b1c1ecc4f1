#pragma once

#include "core/transfer/import.h"

namespace restante::transfer {

// Brings what has changed in the source's subscriptions since the last import, so that what the user has
// changed here stays. Without `is_sure`, the source may have more than `contents` shows. Deferred.
Result<void> import_subscriptions(mail::Account& account, const Contents& contents,
                                  const ImportOptions& options, bool is_sure, Report& report);

}  // namespace restante::transfer
