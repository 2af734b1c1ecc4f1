#pragma once

#include <functional>

namespace restante::real {

// A memory map reports a bad sector, or a file that has been cut short, only with SIGBUS. This returns what
// `read` returns, or EIO if it meets one. `read` is left by a jump then, so it must own nothing and hold no
// lock.
//
// From the first call on, any other SIGBUS ends the process with a message.
int catching_bus_errors(const std::function<int()>& read);

}  // namespace restante::real
