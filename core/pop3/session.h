#pragma once

#include "core/access/login/conversation.h"

namespace restante::pop3 {

// POP3 (RFC 1939, 2449, 2595, 5034 and 6856), until the client leaves or the fiber is cancelled.
void speak(access::Conversation& conversation);

}  // namespace restante::pop3
