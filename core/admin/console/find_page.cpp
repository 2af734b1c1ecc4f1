#include <nlohmann/json.hpp>

#include "core/admin/console/pages.h"
#include "core/admin/console/widgets.h"
#include "core/admin/document.h"
#include "io/text.h"

namespace restante::admin::console {
namespace {

Html entry_for(const std::string& name, const Html& label) {
  return element("li", link(address_of("account", {{"name", name}}), label));
}

// The directory does not list a user of another source who has no account yet, or has it under another name.
Result<Html> exact_match(Visit& visit, const std::string& given, const Json& listed) {
  if (given.empty() || !visit.field("after").empty()) return {};
  const Result<Json> found = visit.call("get_account", {{"name", given}});
  if (failed_with(found, Errc::not_found) || failed_with(found, Errc::invalid)) return {};
  const std::string name = text_in(TRY(found), "name");
  if (std::ranges::any_of(listed, [&](const Json& it) { return text_in(it, "name") == name; })) return {};
  return entry_for(given, isolated(name) + (found->at("id").is_null() ? " " + badge("no mail yet") : ""));
}

Result<Html> matches(Visit& visit, const std::string& prefix) {
  if (prefix.empty()) return {};
  const Json page = TRY(
      visit.call("list_accounts", {{"prefix", prefix}, {"after", visit.field("after")}, {"limit", "50"}}));
  const Result<Html> exact = exact_match(visit, prefix, page.at("accounts"));
  Html entries = exact.value_or(Html());
  for (const Json& it : page.at("accounts"))
    entries += entry_for(text_in(it, "name"), isolated(text_in(it, "name")));

  Html all = entries.markup().empty() ? element("p role=status", "No account's name begins like that.")
                                      : element("ul class=names", entries);
  if (!exact) all += alert("A user of exactly that name may be missing: " + exact.error().message + ".");
  if (const std::string next = text_in(page, "next"); !next.empty())
    all += element("p", link(address_of("", {{"prefix", prefix}, {"after", next}}), "More accounts"));
  return all;
}

}  // namespace

Html find_page(Visit& visit) {
  const Html fields =
      text_field("The name, or its start", "prefix", visit.fields(),
                 visit.field("prefix").empty() ? "type=search required autofocus" : "type=search required");
  return card(
      "find", "Find an account",
      query_form("", {}, fields + button("Find", true)) +
          hint("A user of a passwd-file, SQL or LDAP who has never logged in or had mail is found only "
               "by the whole name.") +
          or_why_not(matches(visit, std::string(trim(visit.field("prefix"))))));
}

}  // namespace restante::admin::console
