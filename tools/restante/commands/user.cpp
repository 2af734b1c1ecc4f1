#include "tools/restante/commands/user.h"

#include <fmt/format.h>
#include <sysexits.h>

#include <filesystem>
#include <iostream>

#include "core/mail/account/account_name.h"
#include "tools/restante/commands/api_client.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/terminal.h"

namespace restante::program {
namespace {

int send_password(const Settings& settings, std::string_view operation, const std::string& name,
                  embedded::Role role) {
  if (const auto valid = mail::canonical_account_name(name); !valid)
    return complain(valid.error(), EX_DATAERR);
  const std::string password = read_password();
  if (const auto valid = auth::check_password(password); !valid) return complain(valid.error(), EX_DATAERR);
  return report(call_api(settings, operation, {{"name", name}, {"password", password}}, role), false);
}

void print_quota(const Json& quota) {
  for (const char* unit : {"bytes", "messages"}) {
    const Json& limit = quota.at(unit).at("limit");
    std::cout << fmt::format("{} {}, {}\n", plain(quota.at(unit).at("used")), unit,
                             limit == 0 ? "no limit" : "limit " + plain(limit));
  }
  for (const Json& name : quota.at("exempt")) std::cout << fmt::format("exempt: {:?}\n", plain(name));
}

// Nothing says any more whose mail the files there are.
int check_lost_and_found(const Settings& settings) {
  if (settings.remote || settings.uses_ceph()) return EX_OK;
  const std::string directory = settings.embedded.directory + "/lost+found";
  std::error_code error;
  if (std::filesystem::is_empty(directory, error) || error) return EX_OK;
  return complain(
      {.message = fmt::format("the account is purged, but {} may still hold some of its mail", directory)},
      EX_DATAERR);
}

}  // namespace

int add_user(const Settings& settings, const std::string& name) {
  return send_password(settings, "add_account", name, embedded::Role::first_command);
}

int change_password(const Settings& settings, const std::string& name) {
  return send_password(settings, "set_password", name, embedded::Role::command);
}

int show_user(const Settings& settings, const std::string& name, bool as_json) {
  Json user;
  const Result<void> read = with_api(settings, [&](admin::Client& client) -> Result<void> {
    user = TRY(client.call("get_account", {{"name", name}}));
    user.update(TRY(client.call("get_login", {{"name", name}})));
    return {};
  });
  if (!read) return exit_status(read);
  return report(user, as_json, [](const Json& it) {
    const std::string logins =
        it.at("obstacle").is_null() ? "enabled" : "refused by the source: " + as_column(it.at("obstacle"));
    std::cout << fmt::format("name: {}\naccount: {}\nsource: {}\nlogins: {}\n", plain(it.at("name")),
                             it.at("id").is_null() ? "none yet" : plain(it.at("id")), plain(it.at("source")),
                             it.at("disabled") == true ? "disabled" : logins);
    for (const Json& password : it.at("app_passwords"))
      std::cout << fmt::format("app password: {:?}\n", plain(password.at("label")));
    if (it.at("held") == true) std::cout << "on legal hold\n";
    if (const Json& removed = it.at("removed"); !removed.is_null() && removed.at("messages") != 0)
      std::cout << fmt::format("recovery area: {} bytes, {} messages\n", plain(removed.at("bytes")),
                               plain(removed.at("messages")));
    print_quota(it.at("quota"));
  });
}

int list_app_passwords(const Settings& settings, const std::string& name, bool as_json) {
  const Result<Json> login = call_api(settings, "get_login", {{"name", name}});
  return report(login ? login->at("app_passwords") : login, as_json, [](const Json& all) {
    for (const Json& it : all) std::cout << as_column(it.at("label")) << '\t' << plain(it.at("made")) << '\n';
  });
}

int purge_user(const Settings& settings, const std::string& name, bool is_sure) {
  if (const auto valid = mail::canonical_account_name(name); !valid)
    return complain(valid.error(), EX_DATAERR);
  if (!is_sure && !confirm(fmt::format("Remove {} and all its mail, for good?", name)))
    return complain({.message = "nothing has been removed"}, EX_NOPERM);
  const int status = report(call_api(settings, "purge_account", {{"name", name}}), false);
  return status == EX_OK ? check_lost_and_found(settings) : status;
}

int change_quota(const Settings& settings, const std::string& name, const QuotaChange& change, bool as_json) {
  Json arguments{{"name", name}};
  if (change.bytes) arguments["bytes"] = *change.bytes;
  if (change.messages) arguments["messages"] = *change.messages;
  if (!change.exempt.empty()) arguments["exempt"] = change.exempt;
  if (!change.counted.empty()) arguments["count"] = change.counted;
  if (arguments.size() > 1) return report(call_api(settings, "set_quota", arguments), as_json, print_quota);
  const Result<Json> account = call_api(settings, "get_account", arguments);
  return report(account ? account->at("quota") : account, as_json, print_quota);
}

int list_users(const Settings& settings, bool as_json) {
  Json users = Json::array();
  const auto read_pages = [&](admin::Client& client) -> Result<void> {
    for (Json after = ""; !after.is_null();) {
      const Json page = TRY(client.call("list_accounts", {{"after", after}, {"limit", 10'000U}}));
      users.insert(users.end(), page.at("accounts").begin(), page.at("accounts").end());
      after = page.at("next");
    }
    return {};
  };
  std::error_code ignored;
  if (settings.remote || settings.uses_ceph() ||
      !std::filesystem::is_empty(settings.embedded.directory, ignored)) {
    if (const Result<void> listed = with_api(settings, read_pages); !listed) return exit_status(listed);
  }
  return report(users, as_json, [](const Json& all) {
    for (const Json& user : all) std::cout << plain(user.at("name")) << '\n';
  });
}

}  // namespace restante::program
