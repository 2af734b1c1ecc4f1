#include "core/admin/request_log.h"

#include <nlohmann/json.hpp>

#include "core/codec/bytes.h"

namespace restante::admin {

Caller caller_from(Service& service, const Endpoint& peer, Role role, std::string_view protocol) {
  return {role,
          {codec::sortable(service.mail.ports().random.next()), std::string(protocol),
           std::string(name_of(role)), peer.is_unix() ? "local" : peer.host}};
}

void log_request(Service& service, const Endpoint& peer, const Caller& caller, const Operation& operation,
                 std::string_view path, const Result<Json>& result) {
  if (operation.role() <= Role::read) return;
  service.mail.ports().log.info("admin_request", {{"operation", operation.name},
                                                  {"path", path},
                                                  {"from", peer.text()},
                                                  {"outcome", result ? "done" : result.error().message},
                                                  {"role", name_of(caller.role)},
                                                  {"session", caller.actor.session}});
}

void log_wrong_token(Service& service, const Endpoint& peer) {
  service.mail.ports().log.info("admin_refused", {{"from", peer.text()}});
}

Error log_unfit_tokens(Service& service, const Error& cause) {
  service.mail.ports().log.warn("admin_tokens_unfit", {{"error", cause.message}});
  return {Errc::unavailable, "the server cannot read its tokens"};
}

}  // namespace restante::admin
