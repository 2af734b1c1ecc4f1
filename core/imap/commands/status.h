#pragma once

#include "core/imap/session/session.h"

namespace restante::imap {

using StatusItems = std::vector<std::string>;

Result<StatusItems> read_status_items(Session& session);  // With the space before them.
Result<void> send_status(Session& session, const access::Mailbox& mailbox, const StatusItems& items);

}  // namespace restante::imap
