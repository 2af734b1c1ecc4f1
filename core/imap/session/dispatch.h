#pragma once

#include "core/imap/session/session.h"

namespace restante::imap {

// From the greeting to the end of the connection.
void run_session(Session& session);

}  // namespace restante::imap
