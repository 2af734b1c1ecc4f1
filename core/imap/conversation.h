#pragma once

#include "core/imap/session.h"

namespace restante::imap {

// From the greeting to the end of the connection.
void converse(Session& session);

}  // namespace restante::imap
