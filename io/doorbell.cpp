#include "io/doorbell.h"

#include <utility>

#include "io/fiber.h"

namespace restante {

Doorbell::Listening::Listening(Doorbell& bell) : bell_(bell) {
  bell_.listener_ = &Fiber::current();
  bell_.listener_->set_hurried(bell_.rung_);
}

Doorbell::Listening::~Listening() { std::exchange(bell_.listener_, nullptr)->set_hurried(false); }

void Doorbell::ring() {
  rung_ = true;
  if (listener_ != nullptr) listener_->set_hurried(true);
}

bool Doorbell::take() { return std::exchange(rung_, false); }

}  // namespace restante
