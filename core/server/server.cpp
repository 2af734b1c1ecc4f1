#include "core/server/server.h"

#include "core/admin/session.h"
#include "core/imap/service.h"
#include "core/jobs/learning/worker.h"
#include "core/jobs/runner.h"
#include "core/jobs/submissions/relay.h"
#include "core/jobs/submissions/worker.h"
#include "core/jobs/uploads/uploads.h"
#include "core/lmtp/session.h"
#include "core/search/worker.h"
#include "core/server/maintenance.h"
#include "core/wire/acceptor.h"

namespace restante::server {

Result<void> serve(const Config& config, const Ports& ports, ObjectStore& store,
                   const std::function<Result<void>(const Endpoints&)>& while_serving) {
  return mail::Context::with(ports, store, config.limits, [&](mail::Context& context) {
    auth::Users users(context, config.auth);
    search::Service search(context, config.search);
    search.listen();
    imap::Service imap{context,
                       search,
                       users,
                       config.imap,
                       config.learning,
                       *config.tallies,
                       config.tls,
                       config.max_message_bytes,
                       config.max_connections};
    const lmtp::Service lmtp{context, users, config.hostname, config.max_message_bytes};

    return with_tasks([&](TaskGroup& front_ends) -> Result<void> {
      TRY(users.check_sources());
      TRY(check_relay(ports, config.submissions.relay));
      if (config.listen.imaps && config.tls == nullptr)
        return fail(Errc::invalid, "IMAP over TLS needs a certificate");
      const auto start = [&](std::optional<Endpoint>& endpoint, std::size_t limit,
                             auto session) -> Result<void> {
        if (!endpoint) return {};
        std::unique_ptr<Listener> listener = TRY(ports.network.listen(*endpoint));
        endpoint = listener->endpoint();
        front_ends.spawn([&ports, limit, session, listener = std::move(listener)] {
          wire::accept_connections(*listener, limit, ports.log, session);
        });
        return {};
      };
      Endpoints bound = config.listen;
      // IMAP turns clients away itself, so that they learn why. The others wait their turn.
      const std::size_t with_refusals = config.max_connections + 64;
      TRY(start(bound.imap, with_refusals, std::bind_front(imap::serve, std::ref(imap), imap::Start::plain)));
      TRY(start(bound.imaps, with_refusals, std::bind_front(imap::serve, std::ref(imap), imap::Start::tls)));
      TRY(start(bound.lmtp, config.max_connections, std::bind_front(lmtp::serve, std::cref(lmtp))));
      TRY(start(bound.admin, config.max_connections, admin::serve));
      front_ends.spawn([&] { index_in_background(search); });
      front_ends.spawn([&] { jobs::run_jobs(context, config.jobs, workshops(context, config.search)); });
      front_ends.spawn([&] { work(context, config.submissions); });
      front_ends.spawn([&] { work(context, config.uploads); });
      if (config.learning.is_enabled())
        front_ends.spawn([&] { jobs::learning::work(context, config.learning); });
      return while_serving(bound);
    });
  });
}

Result<void> until_cancelled(const Endpoints&) { return tolerate(Errc::cancelled, WaitQueue().wait()); }

}  // namespace restante::server
