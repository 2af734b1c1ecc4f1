#pragma once

#include <set>

#include "core/transfer/remote/session.h"
#include "core/transfer/report.h"

namespace restante::transfer::remote {

// The names, in lower case, of the annotations (RFC 5464) of the folder that the server calls `name`; or with
// an empty one, of the user's own on the server. Those that a server keeps for itself are left out. If they
// cannot be listed, the report says so of `place`.
std::set<std::string> list_annotations(Session& session, const std::string& name, const std::string& place,
                                       Report& report);

}  // namespace restante::transfer::remote
