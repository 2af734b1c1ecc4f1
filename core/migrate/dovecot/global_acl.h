#pragma once

#include <string_view>
#include <vector>

#include "core/transfer/listing.h"

namespace restante::migrate::dovecot {

// The entries of Dovecot's global ACL file for the folder that its reader knows by `name`, as GETACL would
// list them.
std::vector<transfer::Grant> global_grants(std::string_view file, const std::string& name);

}  // namespace restante::migrate::dovecot
