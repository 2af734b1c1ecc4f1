#include "core/server/server.h"

#include "core/admin/session.h"
#include "core/imap/service.h"
#include "core/lmtp/session.h"
#include "core/wire/acceptor.h"

namespace restante::server {

Result<void> serve(const Config& config, const Ports& ports, ObjectStore& store,
                   const std::function<Result<void>(const Endpoints&)>& while_serving) {
  return mail::Context::with(ports, store, config.limits, [&](mail::Context& context) {
    mail::Directory directory(context);
    auth::Authenticator authenticator(directory, config.hash_cost, ports.random);
    const imap::Service imap{context, authenticator, config.max_message_bytes, config.allow_remote_plaintext};
    const lmtp::Service lmtp{context, directory, config.hostname, config.max_message_bytes};

    return with_tasks([&](TaskGroup& front_ends) -> Result<void> {
      const auto start = [&](std::optional<Endpoint>& endpoint, auto session) -> Result<void> {
        if (!endpoint) return {};
        std::unique_ptr<Listener> listener = TRY(ports.network.listen(*endpoint));
        endpoint = listener->endpoint();
        front_ends.spawn([&config, &ports, session, listener = std::move(listener)] {
          wire::accept_connections(*listener, config.max_connections, ports.log, session);
        });
        return {};
      };
      Endpoints bound = config.listen;
      TRY(start(bound.imap, std::bind_front(imap::serve, std::cref(imap))));
      TRY(start(bound.lmtp, std::bind_front(lmtp::serve, std::cref(lmtp))));
      TRY(start(bound.admin, admin::serve));
      return while_serving(bound);
    });
  });
}

Result<void> until_cancelled(const Endpoints&) { return tolerate(Errc::cancelled, WaitQueue().wait()); }

}  // namespace restante::server
