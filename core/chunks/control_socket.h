#pragma once

#include <memory>
#include <string>

#include "core/chunks/control.h"
#include "io/log.h"
#include "io/network.h"

namespace restante::chunks {

inline Endpoint control_socket(const std::string& root) { return {.path = root + "/chunks.socket"}; }

// Until the fiber is cancelled.
void answer_commands(Listener& listener, Log& log, const Control& control);

// The Control at the other end of `stream`. One command at a time.
Control remote_control(std::unique_ptr<Stream> stream);

}  // namespace restante::chunks
