#include "core/access/login/conversation.h"

#include "core/wire/proxy.h"
#include "core/wire/resumed_stream.h"

namespace restante::access {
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

Result<void> admit(const Entrance& entrance, Start start, std::unique_ptr<Stream> stream,
                   const std::function<void(Conversation&)>& speak) {
  bool is_private = stream->peer().is_local();
  if (std::ranges::any_of(entrance.proxy_networks,
                          [&](const Subnet& it) { return it.contains(stream->peer().host); }))
    stream = TRY(see_through_proxy(std::move(stream), is_private));
  const Admission admission(entrance.service, stream->peer());
  if (!admission.may_be_told()) return fail(Errc::unavailable, "there are too many connections");

  const auto conversation = std::make_unique<Conversation>(entrance, std::move(stream));
  conversation->client.is_private = is_private;
  conversation->is_crowded = entrance.connections > entrance.max_connections || !admission.is_granted();
  if (conversation->is_crowded) conversation->connection.set_deadline(deadline_in(proxy_patience));
  if (start == Start::tls) TRY(conversation->start_tls());
  speak(*conversation);
  return {};
}

}  // namespace

void Conversation::hold(Entrance& entrance, Start start, std::unique_ptr<Stream> stream,
                        const std::function<void(Conversation&)>& speak) {
  const std::string from = stream->peer().text();
  ++entrance.connections;
  const Result<void> served = admit(entrance, start, std::move(stream), speak);
  --entrance.connections;
  if (!served)
    entrance.service.mail.ports().log.info("handshake_failed",
                                           {{"from", from}, {"error", served.error().message}});
}

Conversation::Conversation(const Entrance& at, std::unique_ptr<Stream> stream)
    : entrance(at),
      connection(std::move(stream), at.login_time),
      client{.address = connection.peer(), .service = std::string(at.protocol)} {
  sign_out();
}

Result<void> Conversation::start_tls() {
  TRY(connection.start_tls(*entrance.tls));
  client.has_tls = client.is_private = true;
  return {};
}

Result<void> Conversation::sign_in(const auth::Login& proven, std::function<void(const Error&)> on_end) {
  login = TRY(access::sign_in(entrance.service, client, proven));
  login->on_end() = [this, on_end = std::move(on_end)](const Result<void>& refusal) {
    on_end(refusal.error());
    fiber.cancel();
  };
  connection.set_patience(entrance.idle_time);
  connection.set_deadline(never);
  return {};
}

void Conversation::sign_out() {
  login.reset();
  connection.set_patience(entrance.login_time);
  connection.set_deadline(deadline_in(entrance.login_time));
}

}  // namespace restante::access
