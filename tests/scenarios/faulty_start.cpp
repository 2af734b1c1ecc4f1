// Linked into restante-faulty, the test build of the server. RESTANTE_FAULT=fail:POINT makes that fault point
// fire the first time that it is reached; stop:POINT kills the process there.

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "faults/control.h"

extern "C" int __real_main(int argc, char** argv);

// Not a static initializer, which could run before the points have declared themselves.
extern "C" int __wrap_main(int argc, char** argv) {
  const char* given = ::secure_getenv("RESTANTE_FAULT");
  const std::string fault = given == nullptr ? "" : given;
  std::atomic<bool> has_fired = false;
  const restante::faults::Arming arming([&](std::string_view point) {
    if (fault.substr(fault.find(':') + 1) != point || has_fired.exchange(true)) return false;
    std::fputs(("fired " + fault + "\n").c_str(), stderr);
    if (fault.starts_with("stop:")) std::raise(SIGKILL);
    return true;
  });
  return __real_main(argc, argv);
}
