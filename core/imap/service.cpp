#include "core/imap/service.h"

#include "core/imap/session/dispatch.h"
#include "core/wire/proxy.h"
#include "core/wire/resumed_stream.h"

namespace restante::imap {
namespace {

constexpr Duration proxy_patience = 10s;

// Sets `is_private` if the client's way to the proxy is.
Result<std::unique_ptr<Stream>> see_through_proxy(std::unique_ptr<Stream> stream, bool& is_private) {
  StreamReader input(*stream, proxy_patience);
  const wire::ProxyHeader header = TRY(wire::read_proxy_header(input));
  is_private = header.has_tls || (header.client && header.client->is_local());
  Endpoint client = header.client.value_or(stream->peer());
  return wire::resume(std::move(stream), std::string(input.buffered()), std::move(client));
}

Result<void> admit(Service& service, Start start, std::unique_ptr<Stream> stream) {
  bool is_private = stream->peer().is_local();
  if (std::ranges::any_of(service.options.proxy_networks,
                          [&](const Subnet& it) { return it.contains(stream->peer().host); })) {
    stream = TRY(see_through_proxy(std::move(stream), is_private));
  }
  const access::Admission admission(service.access, stream->peer());
  if (!admission.may_be_told()) return fail(Errc::unavailable, "there are too many connections");
  const bool is_crowded = service.connections > service.max_connections || !admission.is_granted();

  const auto session = std::make_unique<Session>(service, std::move(stream));
  session->client.is_private = is_private;
  if (is_crowded) session->connection.set_deadline(deadline_in(proxy_patience));
  if (start == Start::tls) TRY(session->start_tls());
  if (is_crowded) session->farewell = "[LIMIT] Too many connections";
  run_session(*session);
  return {};
}

}  // namespace

void serve(Service& service, Start start, std::unique_ptr<Stream> stream) {
  const std::string from = stream->peer().text();
  ++service.connections;
  const Result<void> served = admit(service, start, std::move(stream));
  --service.connections;
  if (!served)
    service.access.mail.ports().log.info("handshake_failed",
                                         {{"from", from}, {"error", served.error().message}});
}

}  // namespace restante::imap
