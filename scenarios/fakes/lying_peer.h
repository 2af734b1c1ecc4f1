#pragma once

#include <vector>

#include "core/chunks/address.h"
#include "core/chunks/peers/options.h"
#include "sim/process.h"

namespace restante::scenarios {

// A node that knows the shared key and these addresses, holds nothing, and says anything that might make
// others believe that it does: it signs for chunks, invents proofs and bytes, passes a challenge on to an
// honest node, or fetches the chunk from its challenger. Runs until it is cancelled.
Result<void> lie_to_peers(sim::Process& self, const chunks::peers::Options& options,
                          const std::vector<chunks::Address>& addresses);

}  // namespace restante::scenarios
