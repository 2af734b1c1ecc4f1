#pragma once

#include <string>
#include <string_view>

#include "core/admin/html.h"

namespace restante::admin::console {

// A whole page of the console. `menu` goes into the bar at its top.
std::string page_of(std::string_view title, const Html& menu, const Html& main);

}  // namespace restante::admin::console
