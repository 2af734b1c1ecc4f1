#pragma once

#include "io/port.h"

namespace restante {

class Fiber;

// Lets one fiber wait for a stream and for news from other fibers at once, with no second stack.
class Doorbell : Pinned {
 public:
  // While one exists and the bell has been rung, the waits of its fiber end with Errc::timed_out.
  class Listening : Pinned {
   public:
    explicit Listening(Doorbell& bell);
    ~Listening();

   private:
    Doorbell& bell_;
  };

  void ring();  // Does not suspend.
  bool take();  // Whether it has been rung since the last call. Not while listening.

 private:
  Fiber* listener_ = nullptr;
  bool rung_ = false;
};

}  // namespace restante
