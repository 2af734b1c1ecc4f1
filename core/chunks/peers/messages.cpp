#include "core/chunks/peers/messages.h"

#include "io/scheduler.h"

namespace restante::chunks::peers {

Address proof_of(const Address& nonce, std::string_view prover, std::string_view bytes) {
  const auto prove = [&] { return Address::keyed(nonce, {Address::hash(prover).view(), bytes}); };
  return bytes.size() > worth_offloading ? offload(prove) : prove();
}

}  // namespace restante::chunks::peers
