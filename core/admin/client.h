#pragma once

#include <string>

#include "core/admin/operation.h"
#include "core/admin/service.h"

namespace restante::admin {

// Calls the operations of the admin API, with the same answers and errors whichever way it takes.
class Client {
 public:
  explicit Client(Service& service) : service_(&service) {}  // In this process.
  // Over HTTP. A change whose answer is lost is Errc::outcome_unknown, and any other trouble on the way
  // Errc::unavailable.
  Client(Network& network, Endpoint server, std::string token, TlsClient* tls = nullptr)
      : network_(&network), server_(std::move(server)), token_(std::move(token)), tls_(tls) {}

  // Mail that is sent must have a size.
  Result<Json> call(std::string_view name, const Json& arguments, const Content& content = {});
  Service* local_service() const { return service_; }

 private:
  Result<Json> call_over_http(const Operation& operation, const Json& arguments, const Content& content);

  Service* service_ = nullptr;
  Network* network_ = nullptr;
  Endpoint server_;
  std::string token_;
  TlsClient* tls_ = nullptr;
};

}  // namespace restante::admin
