#pragma once

#include "core/imap/session.h"

namespace restante::imap {

Result<void> send_my_rights(Session& session, const Box& box);

}  // namespace restante::imap
