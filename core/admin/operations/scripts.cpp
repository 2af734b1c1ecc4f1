#include "core/access/scripts.h"

#include <nlohmann/json.hpp>

#include "core/admin/call.h"

namespace restante::admin {
namespace {

Result<Json> list_scripts(Call& call) {
  Json all = Json::array();
  if (TRY(call.names_unmade_account())) return all;
  access::Principal principal = TRY(call.principal());
  const mail::Scripts scripts = TRY(access::list_scripts(principal));
  for (const mail::StoredScript& it : scripts.all)
    all.push_back({{"script", it.name}, {"bytes", it.text.size()}, {"active", it.name == scripts.active}});
  return all;
}

Result<Json> get_script(Call& call) {
  access::Principal principal = TRY(call.principal());
  const std::string text = TRY(access::read_script(principal, call.text("script")));
  return done(TRY(call.content().begin(text.size()))(text));
}

Result<Json> put_script(Call& call) {
  mail::StoredScript script{call.text("script")};
  TRY(feed_of(call.content())([&](std::string_view piece) {
    script.text += piece;
    return access::check_script_size(script.text.size());
  }));
  access::Principal principal = TRY(call.principal());
  const Result<void> stored = access::put_script(principal, script, call.truth("activate"));
  return refused_as(stored, Refusal::bad_script) ? fail(Errc::invalid, stored.error().message) : done(stored);
}

Result<Json> activate_script(Call& call) {
  access::Principal principal = TRY(call.principal());
  return done(access::activate_script(principal, call.text("script")));
}

Result<Json> remove_script(Call& call) {
  access::Principal principal = TRY(call.principal());
  return done(access::remove_script(principal, call.text("script")));
}

}  // namespace

std::vector<Operation> script_operations() {
  constexpr std::string_view script = "/v1/accounts/{name}/scripts/{script}";
  constexpr std::string_view type = "application/sieve";
  return {
      {"list_scripts", "GET", "/v1/accounts/{name}/scripts", "List a user's Sieve scripts", "{}",
       R"([{"script": "string", "bytes": "integer", "active": "boolean"}])", list_scripts},
      {"get_script", "GET", script, "Get a Sieve script", "{}", "{}", get_script, Operation::Mail::given,
       type},
      {"put_script", "PUT", script, "Check and store a Sieve script",
       R"({"activate?": "boolean: Also make it the active one"})", "{}", put_script, Operation::Mail::taken,
       type},
      {"activate_script", "PUT", "/v1/accounts/{name}/active-script",
       "Choose the Sieve script that filters a user's mail",
       R"({"script?": "string: Without one, none does"})", "{}", activate_script},
      {"remove_script", "DELETE", script, "Remove a Sieve script that is not active", "{}", "{}",
       remove_script},
  };
}

}  // namespace restante::admin
