#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/auth/user_changes.h"
#include "core/wire/rfc3339.h"

namespace restante::admin {
namespace {

Result<Json> get_login(Call& call) {
  const auth::KnownUser owner = TRY(call.owner());
  const auto [source, profile] = TRY(call.service().access.users.source_of(owner.name));
  Json obstacle;
  if (profile && !profile->flaw.empty()) obstacle = profile->flaw;
  if (profile && !profile->may_log_in) obstacle = "nologin";
  const bool is_master = TRY(call.names_master_user());
  Json app_passwords = Json::array();
  for (const auto& [label, it] : owner.login.app_passwords)
    app_passwords.push_back({{"label", label}, {"made", wire::rfc3339(it.made)}});
  return Json{{"source", source ? source->name() : "the store"},
              {"obstacle", obstacle},
              {"master", is_master},
              {"app_passwords", app_passwords}};
}

Result<Json> set_disabled(Call& call) {
  return done(auth::set_disabled(call.service().access.users, call.text("name"), call.truth("disabled")));
}

Result<Json> add_app_password(Call& call) {
  const std::string password =
      TRY(auth::add_app_password(call.service().access.users, call.text("name"), call.text("label")));
  return Json{{"password", password}};
}

Result<Json> revoke_app_password(Call& call) {
  return done(auth::revoke_app_password(call.service().access.users, call.text("name"), call.text("label")));
}

}  // namespace

std::vector<Operation> login_operations() {
  return {
      {"get_login", "GET", "/v1/accounts/{name}/login", "Show where a user comes from, and the app passwords",
       "{}", R"({"source": "string", "obstacle?": "string: Why the source lets no login through",
           "master": "boolean: May act for any other user", "app_passwords": [{"label": "string", "made": "time"}]})",
       get_login},
      {"set_disabled", "PUT", "/v1/accounts/{name}/disabled",
       "Refuse or allow a user's logins. Mail arrives either way", R"({"disabled": "boolean"})", "{}",
       set_disabled},
      {"add_app_password", "POST", "/v1/accounts/{name}/app-passwords",
       "Draw a further password, for one mail program", R"({"label": "string"})",
       R"({"password": "string: It is shown only this once"})", add_app_password},
      {"revoke_app_password", "DELETE", "/v1/accounts/{name}/app-passwords/{label}",
       "Revoke an app password, and end the account's sessions", "{}", "{}", revoke_app_password},
  };
}

}  // namespace restante::admin
