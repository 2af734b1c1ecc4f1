#include "core/admin/session.h"

#include "core/wire/connection.h"
#include "core/wire/http.h"

namespace restante::admin {
namespace {

struct Response {
  std::string_view status;
  std::string_view body;
};

Response respond_to(const Result<wire::HttpRequest>& request) {
  if (!request) return {"400 Bad Request", "bad request\n"};
  if (request->method != "GET" && request->method != "HEAD") return {"501 Not Implemented", "use GET\n"};
  if (request->path != "/healthz") return {"404 Not Found", "not found\n"};
  return {"200 OK", "ok\n"};
}

}  // namespace

void serve(std::unique_ptr<Stream> stream) {
  wire::Connection connection(std::move(stream), 10s);
  const Result<wire::HttpRequest> request = wire::read_http_request(connection.input());
  if (!request && !failed_with(request, Errc::invalid) && !failed_with(request, Errc::too_large)) return;
  const Response response = respond_to(request);
  std::string bytes = wire::http_response_head(response.status, response.body.size());
  if (!request || request->method != "HEAD") bytes += response.body;
  if (connection.send(bytes)) (void)connection.flush();
}

}  // namespace restante::admin
