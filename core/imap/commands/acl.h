#pragma once

#include "core/imap/session/session.h"

namespace restante::imap {

Result<void> send_my_rights(Session& session, const access::Mailbox& mailbox);

}  // namespace restante::imap
