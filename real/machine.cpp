#include "real/machine.h"

#include <unistd.h>

namespace restante::real {

std::uint64_t KernelRandom::next() {
  if (left_ == 0) {
    INVARIANT(::getentropy(drawn_.data(), sizeof drawn_) == 0);
    left_ = drawn_.size();
  }
  return drawn_.at(--left_);
}

Machine::Machine(WorkerPool& pool)
    : loop_(pool), disk_(loop_), network_(loop_), programs_(loop_), log_(loop_), ports_{loop_,     random_,
                                                                                        disk_,     network_,
                                                                                        programs_, log_} {}

}  // namespace restante::real
