#pragma once

#include "core/imap/fetch/fetch_items.h"
#include "core/imap/session/session.h"

namespace restante::imap {

// Sends a FETCH response for each of `uids` that is newer than `changed_since`, and returns the tagged reply.
Reply send_messages(Session& session, const mail::UidSet& uids, const FetchItems& items,
                    mail::ModSeq changed_since = 0);

}  // namespace restante::imap
