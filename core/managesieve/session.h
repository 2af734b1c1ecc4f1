#pragma once

#include "core/access/login/conversation.h"

namespace restante::managesieve {

// ManageSieve (RFC 5804), until the client leaves or the fiber is cancelled.
void speak(std::uint32_t max_redirects, access::Conversation& conversation);

}  // namespace restante::managesieve
