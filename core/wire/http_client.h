#pragma once

#include <string>

#include "io/tls_client.h"

namespace restante::wire {

struct HttpUrl {
  // Errc::invalid. Without TLS, only loopback will do.
  static Result<HttpUrl> parse(std::string_view text);

  bool has_tls = false;
  Endpoint server;
  std::string authority;  // As it was written.
  std::string target;
};

struct HttpRequest {
  std::string fields;  // Each ends in CRLF.
  std::string form;    // With one, it is a POST.
  std::size_t max_answer_bytes = 1UZ << 20;
};

// The body of the answer, which must have the status 200. Errc::unavailable for every way of not getting it.
Result<std::string> fetch(Network& network, TlsClient* tls, const HttpUrl& url, const HttpRequest& request,
                          Instant deadline);

}  // namespace restante::wire
