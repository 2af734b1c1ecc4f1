#include "core/wire/http.h"

#include <fmt/core.h>

namespace restante::wire {
namespace {

constexpr std::size_t max_line_bytes = 8192;
constexpr std::size_t max_fields = 100;

}  // namespace

Result<HttpRequest> read_http_request(StreamReader& input) {
  const std::string line = TRY(input.line(max_line_bytes));
  const std::size_t path = line.find(' ') + 1;
  const std::size_t version = line.find(" HTTP/1.", path);
  if (path == 0 || version == std::string::npos) return fail(Errc::invalid, "not an HTTP request");
  for (std::size_t fields = 0; !TRY(input.line(max_line_bytes)).empty(); ++fields) {
    if (fields == max_fields) return fail(Errc::too_large, "too many header fields");
  }
  return HttpRequest{line.substr(0, path - 1), line.substr(path, line.find_first_of("? ", path) - path)};
}

std::string http_response_head(std::string_view status, std::size_t body_bytes) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n"
      "Connection: close\r\n\r\n",
      status, body_bytes);
}

}  // namespace restante::wire
