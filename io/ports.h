#pragma once

#include "io/clock.h"
#include "io/disk.h"
#include "io/log.h"
#include "io/network.h"
#include "io/programs.h"
#include "io/random.h"

namespace restante {

// The machine, as one scheduler sees it. The ObjectStore comes separately: on one machine it is built
// from these.
struct Ports {
  Clock& clock;
  Random& random;
  Disk& disk;
  Network& network;
  Programs& programs;
  Log& log;
};

}  // namespace restante
