#pragma once

namespace restante {

// Base of classes that others point at, and that therefore are neither copied nor moved.
class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

// Base of the interfaces between logic and the world. A port belongs to one scheduler: any of its fibers
// may call, no other thread may. A call that suspends lets the other fibers run, so state shared with them
// can change across it. Destructors never suspend.
class Port : Pinned {
 public:
  virtual ~Port() = default;
};

}  // namespace restante
