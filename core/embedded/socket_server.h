#pragma once

#include "io/object_store.h"
#include "io/ports.h"

namespace restante::embedded {

// Answers the store's socket until the fiber is cancelled.
void serve_socket(const Ports& ports, Listener& listener, ObjectStore& store);

}  // namespace restante::embedded
