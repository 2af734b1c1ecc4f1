#pragma once

#include <string>
#include <string_view>

#include "io/stream_reader.h"

namespace restante::wire {

struct HttpRequest {
  std::string method;
  std::string path;  // Without its query.
};

// Reads a request up to its body. Errc::invalid or Errc::too_large for a bad one.
Result<HttpRequest> read_http_request(StreamReader& input);

// The head of a plain-text response, after which the connection closes.
std::string http_response_head(std::string_view status, std::size_t body_bytes);

}  // namespace restante::wire
