#pragma once

#include "core/imap/session.h"

namespace restante::imap {

using StatusItems = std::vector<std::string>;

Result<StatusItems> read_status_items(Session& session);  // With the space before them.
Result<void> send_status(Session& session, const Box& box, const StatusItems& items);

}  // namespace restante::imap
