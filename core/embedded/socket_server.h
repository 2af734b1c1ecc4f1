#pragma once

#include "core/embedded/store.h"
#include "io/ports.h"

namespace restante::embedded {

// Answers the store's socket until the fiber is cancelled.
void serve_socket(const Ports& ports, Listener& listener, Store& store);

}  // namespace restante::embedded
