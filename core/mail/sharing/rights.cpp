#include "core/mail/sharing/rights.h"

namespace restante::mail {

Result<Rights> Rights::parse(std::string_view text) {
  Rights rights;
  for (const char letter : text) {
    if (!letters.contains(letter)) return fail(Errc::invalid, "The rights are " + std::string(letters));
    rights.bits |= 1U << letters.find(letter);
  }
  return rights;
}

std::string Rights::text() const {
  std::string held(letters);
  std::erase_if(held, [this](char letter) { return !has(letter); });
  return held;
}

}  // namespace restante::mail
