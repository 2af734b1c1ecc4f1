#pragma once

#include <memory>
#include <string>

#include "io/network.h"

namespace restante::wire {

// A Stream from which someone has read too much, or whose peer only stands in for another.
std::unique_ptr<Stream> resume(std::unique_ptr<Stream> stream, std::string unread, Endpoint peer);

}  // namespace restante::wire
