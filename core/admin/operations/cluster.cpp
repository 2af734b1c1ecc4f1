#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/admin/monitor.h"
#include "core/admin/openapi.h"
#include "core/mail/account/account_name.h"
#include "core/wire/rfc3339.h"

namespace restante::admin {
namespace {

Result<Json> get_cluster(Call& call) {
  ServerRegistry::Contents contents = TRY(ServerRegistry(call.context()).read());
  std::ranges::stable_sort(contents.servers, {}, &Registration::hostname);
  Json servers = Json::array();
  for (const Registration& it : contents.servers) {
    servers.push_back({{"id", it.id},
                       {"hostname", it.hostname},
                       {"addresses", it.addresses},
                       {"socket", it.socket},
                       {"version", it.version},
                       {"capabilities", it.capabilities},
                       {"started", wire::rfc3339(it.started)},
                       {"seen", wire::rfc3339(it.seen)},
                       {"sessions", it.sessions},
                       {"deliveries", it.deliveries}});
  }
  return Json{{"servers", servers}, {"marks", contents.marks}};
}

Result<Json> forget_server(Call& call) {
  return done(ServerRegistry(call.context()).forget(call.text("id")));
}

Result<Json> set_mark(Call& call) {
  const std::set<std::string>& known = call.service().options.capabilities;
  if (!known.contains(call.text("mark")))
    return fail(Errc::invalid, fmt::format("the marks of this release are {}", fmt::join(known, ", ")));
  return done(ServerRegistry(call.context()).set_mark(call.text("mark")));
}

Result<Json> list_queues(Call& call) {
  Json all = Json::array();
  for (const QueueDepth& it : TRY(measure_queues(call.context())))
    all.push_back(
        {{"name", it.name}, {"entries", it.entries}, {"due", it.due}, {"delay_seconds", it.delay / 1s}});
  return all;
}

Result<Json> list_sessions(Call& call) {
  Monitor* monitor = call.service().monitor;
  if (monitor == nullptr) return fail(Errc::unavailable, "only a running server knows its sessions");
  const std::string user = call.has("name") ? TRY(mail::canonical_account_name(call.text("name"))) : "";
  Json all = Json::array();
  for (const access::SessionInfo& it : monitor->sessions().all()) {
    if (!user.empty() && it.user != user) continue;
    all.push_back({{"user", it.user},
                   {"from", it.from},
                   {"since", wire::rfc3339(it.since)},
                   {"tls", it.has_tls},
                   {"master", it.is_master},
                   {"id", it.id},
                   {"protocol", it.protocol}});
  }
  return Json{{"server", monitor->self().id}, {"sessions", all}};
}

Result<Json> describe(Call& call) { return openapi(call.service().options.version); }

}  // namespace

std::vector<Operation> cluster_operations() {
  return {
      {"get_cluster", "GET", "/v1/cluster", "List the registered servers and the marks", "{}",
       R"({"marks": ["string"], "servers": [{"id": "string", "hostname": "string", "addresses": "string",
           "socket": "string", "version": "string", "capabilities": ["string"], "started": "time",
           "seen": "time", "sessions": "integer", "deliveries": "integer"}]})",
       get_cluster},
      {"forget_server", "DELETE", "/v1/cluster/servers/{id}",
       "Drop the registration of a server that is gone", "{}", "{}", forget_server},
      {"set_mark", "PUT", "/v1/cluster/marks/{mark}", "Keep out servers that lack a capability, for good",
       "{}", "{}", set_mark},
      {"list_queues", "GET", "/v1/queues", "Measure the queues", "{}",
       R"([{"name": "string", "entries": "integer", "due": "integer", "delay_seconds": "integer"}])",
       list_queues},
      {"list_sessions", "GET", "/v1/sessions", "List who is logged in to this server",
       R"({"name?": "string: Only this account's"})",
       R"({"server": "string: Its id", "sessions": [{"user": "string", "from": "string", "since": "time",
           "tls": "boolean", "master": "boolean", "id": "string", "protocol": "string"}]})",
       list_sessions},
      {"openapi", "GET", "/v1/openapi.json", "Describe this API", "{}", "{}", describe},
  };
}

}  // namespace restante::admin
