#include "core/server/services.h"

#include "core/server/maintenance.h"

namespace restante::server {

access::Service access_service(const Config& config, mail::Context& context, auth::Users& users) {
  return {.mail = context,
          .users = users,
          .options = config.access,
          .learning = config.learning,
          .counts = *config.counts,
          .max_message_bytes = config.max_message_bytes,
          .meters = config.meters.get()};
}

delivery::Service deliveries(const Config& config, mail::Context& context, auth::Users& users) {
  const imap::Options& imap = config.imap;
  return {.mail = context,
          .users = users,
          .hostname = config.hostname,
          .max_message_bytes = config.max_message_bytes,
          .filtering = config.filtering,
          .naming = {imap.separator, imap.inbox_prefix, true, imap.shared_prefix, imap.public_prefix},
          .submissions = config.submissions,
          .learning = config.learning};
}

admin::Service administration(const Config& config, mail::Context& context, auth::Users& users) {
  return {.mail = context,
          .access = access_service(config, context, users),
          .options = config.admin,
          .jobs = config.jobs,
          .submissions = config.submissions,
          .uploads = config.uploads,
          .search = config.search,
          .hash_cost = config.auth.hash_cost,
          .purge = [&context](std::string_view user) { return purge(context, user); }};
}

}  // namespace restante::server
