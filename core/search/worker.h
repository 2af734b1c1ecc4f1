#pragma once

#include "core/search/service.h"

namespace restante::search {

// Indexes the accounts in the due queue, a share of each in turn, until the fiber is cancelled. Every loop
// runs one.
void index_in_background(Service& service);

}  // namespace restante::search
