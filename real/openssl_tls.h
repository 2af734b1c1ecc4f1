#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/tls.h"

namespace restante::real {

struct Certificate {
  std::string chain_file;  // Both in PEM.
  std::string key_file;    // Empty if the chain's file holds the key.
};

// TLS 1.2 and later. A client gets the first certificate that fits the name it asks for, or else the first.
class OpensslTls final : public Tls {
 public:
  // From any thread. Errc::invalid, naming the file; then the certificates from before stay in use.
  // With `client_ca_file`, a client needs a certificate that one of those in it has signed.
  Result<void> load(const std::vector<Certificate>& certificates, const std::string& client_ca_file = "");

  Result<std::unique_ptr<Stream>> accept(std::unique_ptr<Stream> plain, Instant deadline) override;

  // When each certificate in use expires, by its file. From any thread.
  std::map<std::string, std::chrono::sys_seconds> ends();

  struct Contexts;

 private:
  std::mutex mutex_;
  std::shared_ptr<const Contexts> contexts_;
};

}  // namespace restante::real
