#include "core/wire/http_client.h"

#include <fmt/format.h>

#include "core/wire/connection.h"
#include "core/wire/http.h"
#include "io/scheduler.h"
#include "io/text.h"

namespace restante::wire {
namespace {

Result<std::string> exchange_over_http(Network& network, TlsClient* tls, const HttpUrl& url,
                                       const HttpRequest& request, Instant deadline) {
  std::unique_ptr<Stream> stream = TRY(network.connect(url.server, deadline));
  if (url.has_tls) stream = TRY(tls->connect(std::move(stream), url.server.host, deadline));
  Connection connection(std::move(stream), deadline - deadline_in(0s));
  connection.set_deadline(deadline);
  const std::string of_form = fmt::format(
      "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}\r\n", request.form.size());
  TRY(connection.send(fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}{}Connection: close\r\n\r\n{}",
                                  request.form.empty() ? "GET" : "POST", url.target, url.authority,
                                  request.fields, request.form.empty() ? "" : of_form, request.form)));
  HttpReader reader(connection.input(), HttpReader::Of::response);
  const HttpHead head = TRY(reader.head());
  if (head.status != 200) return fail(Errc::unavailable, "it answers " + http_status(head.status));
  const bool ends_with_connection = head.body_bytes && head.field("content-length").empty();
  std::string body;
  while (!reader.is_done()) {
    const Result<std::string> piece = reader.piece();
    if (ends_with_connection && failed_with(piece, Errc::closed)) break;
    body += TRY(piece);
    if (body.size() > request.max_answer_bytes) return fail(Errc::too_large, "its answer is too long");
  }
  return body;
}

}  // namespace

Result<HttpUrl> HttpUrl::parse(std::string_view text) {
  const auto malformed = fail(Errc::invalid, "expected a URL such as https://HOST/PATH");
  HttpUrl url{.has_tls = take_prefix(text, "https://")};
  if ((!url.has_tls && !take_prefix(text, "http://")) || text.contains(' ') ||
      std::ranges::any_of(text, is_control))
    return malformed;
  url.authority = take_until(text, '/');
  url.target = '/' + std::string(text);
  const bool has_port = url.authority.contains(':') && !url.authority.ends_with(']');
  const char* usual_port = url.has_tls ? ":443" : ":80";
  const Result<Endpoint> server = Endpoint::parse(url.authority + (has_port ? "" : usual_port));
  if (!server || server->is_unix() || url.authority.contains('@')) return malformed;
  url.server = *server;
  if (!url.has_tls && !server->is_local() && server->host != "localhost")
    return fail(Errc::invalid, "only a server on this machine may be asked without https");
  return url;
}

Result<std::string> fetch(Network& network, TlsClient* tls, const HttpUrl& url, const HttpRequest& request,
                          Instant deadline) {
  INVARIANT(tls != nullptr || !url.has_tls);
  Result<std::string> body = exchange_over_http(network, tls, url, request, deadline);
  if (body || failed_with(body, Errc::cancelled)) return body;
  return fail(Errc::unavailable, fmt::format("{}{}: {}", url.authority, url.target, body.error().message));
}

}  // namespace restante::wire
