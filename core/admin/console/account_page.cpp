#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/admin/console/pages.h"
#include "core/admin/console/widgets.h"
#include "core/admin/document.h"
#include "core/admin/monitor.h"
#include "io/counted.h"
#include "io/size_in_words.h"

namespace restante::admin::console {
namespace {

// Nothing for a role that may not use it. The public folders have no user, and so only a quota.
Html offer(Visit& visit, std::string_view operation, const Html& content) {
  if (!visit.check_may(operation) || (visit.account() == public_name && operation != "set_quota")) return {};
  return visit.form(operation, {{"name", visit.account()}}, content);
}

Html usage(const Json& amount, std::string (*in_words)(std::uint64_t)) {
  const std::uint64_t used = number_in(amount, "used");
  const std::uint64_t limit = number_in(amount, "limit");
  if (limit == 0) return in_words(used) + element("span class=quiet", ", no limit");
  const double percent = 100 * static_cast<double>(used) / static_cast<double>(limit);
  const Html filled = element(
      fmt::format("span style=width:{:.1f}%{}", std::min(percent, 100.0), percent >= 95 ? " class=bad" : ""),
      {});
  return fmt::format("{} of {} ", in_words(used), in_words(limit)) +
         element("span class=quiet", fmt::format("({:.0f}%)", percent)) + element("span class=gauge", filled);
}

Html listed(const std::vector<std::string>& names) {
  Html all;
  for (const std::string& name : names) all += (all.markup().empty() ? "" : ", ") + isolated(name);
  return names.empty() ? "none" : all;
}

Html quota_of(Visit& visit, const Json& account) {
  const Json& quota = account.at("quota");
  std::vector<std::pair<std::string_view, Html>> named{
      {"Size", usage(quota.at("bytes"), size_in_words)},
      {"Messages", usage(quota.at("messages"), [](std::uint64_t count) { return std::to_string(count); })}};
  if (!quota.at("exempt").empty())
    named.emplace_back("Not counted", listed(quota.at("exempt").get<std::vector<std::string>>()));
  if (const Json& removed = account.at("removed"); !removed.is_null()) {
    named.emplace_back("Kept for undo",
                       fmt::format("{}, {}", counted(number_in(removed, "messages"), "message"),
                                   size_in_words(number_in(removed, "bytes"))));
  }
  const Html form =
      offer(visit, "set_quota",
            text_field("New size limit", "bytes", visit.fields(), R"(placeholder="such as 5G")") +
                text_field("New message limit", "messages", visit.fields(), "inputmode=numeric") +
                button("Change quota"));
  return facts(named) + form +
         (form.markup().empty() ? Html() : hint("An empty field keeps its limit, and 0 lifts it."));
}

Html password_of(Visit& visit, const Json& login) {
  if (!visit.check_may("set_password") || visit.account() == public_name) return {};
  if (const std::string source = text_in(login, "source"); source != "the store")
    return hint("The password is kept in " + isolated(source) + ". Change it there.");
  if (login.at("master") == true && visit.role() < Role::full)
    return hint("Only the full role can reset a master user's password.");
  constexpr std::string_view secret = "type=password autocomplete=new-password required";
  return offer(visit, "set_password",
               text_field("New password", "password", {}, secret) +
                   text_field("Once more", "again", {}, secret) + button("Reset password"));
}

Result<Html> login_of(Visit& visit, const Json& account) {
  const Json login = TRY(visit.call("get_login"));
  const bool is_disabled = account.at("disabled") == true;
  Html state = is_disabled ? element("b class=bad", "Disabled") : "Allowed";
  if (const std::string obstacle = text_in(login, "obstacle"); !obstacle.empty() && !is_disabled)
    state = element("span class=bad", "Refused by the source: " + isolated(obstacle));
  std::vector<std::string> labels;
  for (const Json& it : login.at("app_passwords")) labels.push_back(text_in(it, "label"));
  const Html master = login.at("master") == true ? " " + badge("master user") : "";
  return facts({{"Logins", state + master},
                {"Comes from", text_in(login, "source")},
                {"App passwords", listed(labels)}}) +
         password_of(visit, login) +
         offer(visit, "set_disabled",
               hidden_fields({{"disabled", is_disabled ? "false" : "true"}}) +
                   button(is_disabled ? "Allow logins" : "Disable logins"));
}

Result<Html> sessions_of(Visit& visit, const Json& account) {
  const Json answer = TRY(visit.call("list_sessions", {{"name", text_in(account, "name")}}));
  Rows rows;
  for (const Json& it : answer.at("sessions")) {
    const std::string id = text_in(it, "id");
    rows.push_back({text_in(it, "protocol") + (it.at("tls") == true ? " " + badge("TLS") : "") +
                        (it.at("master") == true ? " " + badge("master user") : ""),
                    text_in(it, "from"), time_of(text_in(it, "since")),
                    visit.check_may("list_history")
                        ? link(visit.address_in_account("history", {{"session", id}}), element("code", id))
                        : element("code", id)});
  }
  return hint("These are only the sessions on " + isolated(visit.service().monitor->self().hostname) +
              ". The user may have more on other servers.") +
         stacking(table({"Protocol", "From", "Since (UTC)", "Session"}, rows, "There are none here.")) +
         offer(visit, "kick", button("End sessions on all servers"));
}

Result<Html> folders_of(Visit& visit) {
  Rows rows;
  for (const Json& it : TRY(visit.call("list_mailboxes"))) {
    Html name = isolated(text_in(it, "name"));
    for (const Json& use : it.at("uses")) {
      if (use != it.at("name")) name += " " + badge(use.get<std::string>());
    }
    rows.push_back({name, std::to_string(number_in(it, "messages")), size_in_words(number_in(it, "bytes"))});
  }
  return table({"Folder", ">Messages", ">Size"}, rows, "There are none yet.");
}

Result<Html> scripts_of(Visit& visit) {
  Rows rows;
  for (const Json& it : TRY(visit.call("list_scripts"))) {
    const std::string script = text_in(it, "script");
    const Html name = visit.check_may("get_script")
                          ? link(visit.address_in_account("script", {{"script", script}}), isolated(script))
                          : isolated(script);
    rows.push_back({name + (it.at("active") == true ? " " + badge("active", "good") : ""),
                    size_in_words(number_in(it, "bytes"))});
  }
  return table({"Script", ">Size"}, rows, "There are none.");
}

Result<Html> text_of_script(Visit& visit) {
  std::string text;
  const Sink keep = [&](std::string_view piece) {
    text += piece;
    return Result<void>();
  };
  TRY(visit.call("get_script", visit.fields(), {.begin = [&](std::uint64_t) { return Result<Sink>(keep); }}));
  return element("pre", "\n" + text);  // Browsers drop a line end that comes first.
}

}  // namespace

Html account_page(Visit& visit, const Json& account) {
  const auto part = [&](std::string_view id, std::string_view title, const Result<Html>& content,
                        Width width) {
    return card(id, title, or_why_not(content) + visit.notice_in(id), width);
  };
  // One after the other, since they suspend.
  Html cards = part("quota", "Quota", quota_of(visit, account), Width::half);
  cards += part("login", "Login", login_of(visit, account), Width::half);
  cards += part("sessions", "Sessions on this server", sessions_of(visit, account), Width::full);
  cards += part("folders", "Folders", folders_of(visit), Width::half);
  return cards + part("scripts", "Sieve scripts", scripts_of(visit), Width::half);
}

Html script_page(Visit& visit, const Json& /*account*/) {
  return card("script", "The script " + isolated(visit.field("script")), or_why_not(text_of_script(visit)));
}

}  // namespace restante::admin::console
