#pragma once

#include <map>

#include "core/transfer/remote/session.h"

namespace restante::transfer::remote {

// By their names in lower case. A value that is too large to be kept here is cut to a size that still is.
using Annotations = std::map<std::string, std::string>;

// Those (RFC 5464) of the folder that the server calls `name`; or with an empty one, the user's own on the
// server. Those that a server keeps for itself are left out. Errc::denied if it refuses. `more_entries` are
// asked for too, with all below them.
Result<Annotations> list_annotations(Session& session, const std::string& name,
                                     std::string_view more_entries = "");

}  // namespace restante::transfer::remote
