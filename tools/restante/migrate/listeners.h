#pragma once

#include "tools/restante/migrate/translation.h"

namespace restante::program {

// The address of a listener, such as "service/lmtp/inet_listener/lmtp/". Empty if it is off.
std::string address_of_listener(Translation& it, const std::string& listener);

}  // namespace restante::program
