#include "core/server/administration.h"

#include "core/server/maintenance.h"

namespace restante::server {

admin::Service administration(const Config& config, mail::Context& context, auth::Users& users) {
  return {.mail = context,
          .users = users,
          .options = config.admin,
          .jobs = config.jobs,
          .submissions = config.submissions,
          .uploads = config.uploads,
          .hash_cost = config.auth.hash_cost,
          .max_message_bytes = config.max_message_bytes,
          .purge = [&context](std::string_view user) { return purge(context, user); }};
}

}  // namespace restante::server
