#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/console/events.h"
#include "core/admin/console/pages.h"
#include "core/admin/console/widgets.h"
#include "core/admin/document.h"
#include "io/text.h"

namespace restante::admin::console {
namespace {

Html whereabouts(const Visit& visit, const Json& mail) {
  Html places;
  for (const Json& it : mail.at("places")) {
    const std::string more = fmt::format(" UID {} {}", number_in(it, "uid"), text_in(it, "flags"));
    places += element(
        "div", "In " + element("b", isolated(text_in(it, "mailbox"))) + element("span class=quiet", more));
  }
  if (!places.markup().empty()) return places;
  const std::string removed = text_in(mail, "removed");
  if (removed.empty()) return "Not in this account";
  const std::string id = text_in(mail, "message_id");
  const std::string undo = visit.address_in_account("undo", {{"message_id", id}, {"since", removed}});
  return "Removed, and kept for undo. " + (id.empty() ? Html() : link(undo, "Bring it back…"));
}

Html story_of(const Visit& visit, const Json& mail, std::size_t number) {
  std::vector<std::pair<std::string_view, Html>> named;
  for (const auto& [label, name] : {std::pair("Subject", "subject"), std::pair("Sender", "sender"),
                                    std::pair("Message-ID", "message_id")}) {
    if (!text_in(mail, name).empty()) named.emplace_back(label, isolated(text_in(mail, name)));
  }
  named.emplace_back("Now", whereabouts(visit, mail));
  return card(fmt::format("mail{}", number), fmt::format("Mail {}", number),
              facts(named) + event_table(visit, mail.at("events"), "The history has nothing on it."));
}

Html remark_on(const Result<Json>& traced) {
  if (!traced) return or_why_not(std::unexpected(traced.error()));
  if (traced->at("mails").empty()) return element("p role=status", "This account knows no such mail.");
  return traced->at("more") == true ? hint("Only the newest mails are shown.") : Html();
}

}  // namespace

Html trace_page(Visit& visit, const Json& /*account*/) {
  const std::string query(trim(visit.field("query")));
  Html form = query_form("trace", {{"name", visit.account()}},
                         text_field("Sender, Message-ID or queue id", "query", visit.fields(), "required") +
                             button("Trace", true));
  Html stories;
  if (!query.empty()) {
    const Result<Json> traced = visit.call("trace", {{"name", visit.account()}, {"query", query}});
    form += remark_on(traced);
    const Json mails = traced ? traced->at("mails") : Json::array();
    for (std::size_t number = 1; number <= mails.size(); ++number)
      stories += story_of(visit, mails.at(mails.size() - number), number);
  }
  return card("trace", "Trace a mail", form) + stories;
}

}  // namespace restante::admin::console
