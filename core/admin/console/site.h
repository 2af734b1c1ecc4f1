#pragma once

#include <string>
#include <string_view>

#include "core/admin/console/console.h"
#include "core/admin/console/visit.h"

// Which pages and forms there are for someone who has logged in. Each is named by what follows "/console/".
namespace restante::admin::console {

Response show(Visit& visit, std::string_view page);
Response submit(Visit& visit, std::string_view action);  // For a form that is known to be the login's own.

Response redirect_to(const std::string& address);
Response refusal(const Error& error, const Html& menu = {});

}  // namespace restante::admin::console
