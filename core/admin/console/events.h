#pragma once

#include <string_view>

#include "core/admin/console/visit.h"
#include "core/admin/html.h"

// The events of a history or a trace, in words.
namespace restante::admin::console {

std::string_view kind_in_words(std::string_view kind);
Html event_table(const Visit& visit, const Json& events, std::string_view if_empty);

}  // namespace restante::admin::console
