#pragma once

#include <string>
#include <string_view>

#include "core/mail/account/directory.h"

namespace restante::mail {

// Visits in order the directory's entries whose names begin with `prefix`, in any case, and come after
// `after`. It reads little more than those, so unlike Directory::for_each_entry() it notices no lost entry.
Result<void> for_each_entry_beginning(Context& context, std::string_view prefix, const std::string& after,
                                      const Directory::EntryVisitor& visit);

}  // namespace restante::mail
