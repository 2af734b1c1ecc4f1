#pragma once

#include "core/imap/fetch/section.h"
#include "core/imap/session/session.h"

namespace restante::imap {

// Hands `sink` the bytes that an IMAP URL without a server names (RFC 5092), such as
// "/Drafts;UIDVALIDITY=7/;UID=20/;SECTION=1.2". A refusal with BADURL if the user can read no such thing.
Result<void> read_url(Session& session, const std::string& url, const SectionReader::Sink& sink);

}  // namespace restante::imap
