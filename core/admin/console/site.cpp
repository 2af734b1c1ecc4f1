#include "core/admin/console/site.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "core/admin/console/layout.h"
#include "core/admin/console/pages.h"
#include "core/admin/console/widgets.h"
#include "core/admin/status_page.h"

namespace restante::admin::console {
namespace {

struct AccountPage {
  std::string_view name;
  std::string_view tab;        // Empty if only links lead to it.
  std::string_view operation;  // Whoever may call this may see the page.
  Html (*cards)(Visit&, const Json& account);
};

constexpr std::array<AccountPage, 5> account_pages = {{
    {"account", "Overview", "get_account", account_page},
    {"history", "History", "list_history", history_page},
    {"trace", "Trace", "trace", trace_page},
    {"undo", "Undo", "preview_undo", undo_page},
    {"script", "", "get_script", script_page},
}};

struct Action {
  std::string_view name;
  std::string_view operation;
  std::string (*run)(Visit&);
};

constexpr std::array<Action, 5> actions = {{
    {"set_password", "set_password", submit_password},
    {"set_disabled", "set_disabled", submit_disabled},
    {"kick", "kick", submit_kick},
    {"set_quota", "set_quota", submit_quota},
    {"run_undo", "undo", submit_undo},
}};

Html menu_for(const Visit& visit, std::string_view page) {
  return element("nav aria-label=Console", link(address_of(""), "Accounts", page != "status") +
                                               link(address_of("status"), "Status", page == "status")) +
         visit.form(
             "logout", {},
             element("span class=quiet", fmt::format("{} role", name_of(visit.role()))) + button("Log out"));
}

Html heading_of(const Visit& visit, const Json& account, std::string_view current) {
  Html heading = element("h1", isolated(text_in(account, "name")));
  if (account.at("disabled") == true) heading += badge("logins disabled", "bad");
  if (account.at("held") == true) heading += badge("on legal hold");
  if (account.at("id").is_null()) heading += badge("no mail yet");
  Html tabs;
  for (const AccountPage& it : account_pages) {
    if (!it.tab.empty() && visit.check_may(it.operation))
      tabs += link(visit.address_in_account(it.name), it.tab, it.name == current);
  }
  return element("header", heading) + element("nav aria-label=Account", tabs);
}

struct Shown {
  std::string title;
  Html heading;
  Html cards;
};

Result<Shown> render(Visit& visit, std::string_view name) {
  if (name.empty()) return Shown{"Accounts", element("header", element("h1", "Accounts")), find_page(visit)};
  if (name == "status") {
    const Status status = read_status(visit.service());
    return Shown{"Status", element("header", status.heading), status.cards};
  }
  const auto* const page = std::ranges::find(account_pages, name, &AccountPage::name);
  if (page == account_pages.end()) return fail(Errc::not_found, "there is no such page");
  TRY(visit.check_may(page->operation));
  const Json account = TRY(visit.call("get_account"));
  return Shown{fmt::format("{}: {}", page->tab.empty() ? "Script" : page->tab, text_in(account, "name")),
               heading_of(visit, account, name), page->cards(visit, account)};
}

}  // namespace

Response show(Visit& visit, std::string_view page) {
  const Result<Shown> shown = render(visit, page);
  if (!shown) return refusal(shown.error(), menu_for(visit, page));
  return {200, page_of(shown->title, menu_for(visit, page),
                       shown->heading + element("div class=cards", shown->cards))};
}

Response submit(Visit& visit, std::string_view action) {
  const auto* const found = std::ranges::find(actions, action, &Action::name);
  if (found == actions.end()) return refusal({Errc::not_found, "there is no such form"}, menu_for(visit, ""));
  // This role has no page with the form, beside which the error could stand.
  if (const Result<void> may = visit.check_may(found->operation); !may)
    return refusal(may.error(), menu_for(visit, ""));
  return redirect_to(found->run(visit));
}

Response redirect_to(const std::string& address) { return {303, "", "Location: " + address + "\r\n"}; }

Response refusal(const Error& error, const Html& menu) {
  const Html content = element("h1", "That did not work") + alert("The reason: " + error.message + ".") +
                       element("p", link(address_of(""), "Go to the console's first page"));
  return {http_status_of(error.code), page_of("Error", menu, element("section class=narrow", content))};
}

}  // namespace restante::admin::console
