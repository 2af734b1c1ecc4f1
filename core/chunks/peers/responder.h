#pragma once

#include <memory>

#include "core/chunks/peers/node_state.h"

namespace restante::chunks::peers {

// Answers one caller until it hangs up.
Result<void> respond(NodeState& self, std::unique_ptr<Stream> stream);

}  // namespace restante::chunks::peers
