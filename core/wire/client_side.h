#pragma once

#include <memory>
#include <string>

#include "io/tls.h"
#include "io/tls_client.h"

namespace restante::wire {

// A Connection asks a Tls for the handshake, and does not mind which side of it that takes.
class ClientSide final : public Tls {
 public:
  ClientSide(TlsClient& client, std::string name) : client_(client), name_(std::move(name)) {}

  Result<std::unique_ptr<Stream>> accept(std::unique_ptr<Stream> plain, Instant deadline) override {
    return client_.connect(std::move(plain), name_, deadline);
  }

 private:
  TlsClient& client_;
  std::string name_;
};

}  // namespace restante::wire
