#pragma once

#include <memory>

#include "core/chunks/peers/self.h"

namespace restante::chunks::peers {

// Answers one caller until it hangs up.
Result<void> respond(Self& self, std::unique_ptr<Stream> stream);

}  // namespace restante::chunks::peers
