#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/admin/console/events.h"
#include "core/admin/console/pages.h"
#include "core/admin/console/widgets.h"
#include "core/admin/document.h"
#include "core/mail/history/event.h"
#include "io/counted.h"
#include "io/text.h"

namespace restante::admin::console {
namespace {

constexpr std::uint32_t first_events = 50;
constexpr std::uint32_t most_events = 5000;

Html kind_field(const std::string& chosen) {
  Html options = element(R"(option value="")", "Everything");
  for (const std::string_view kind : mail::HistoryEvent::kind_names)
    options += element("option" + attribute("value", kind) + (kind == chosen ? " selected" : ""),
                       kind_in_words(kind));
  return element("label", element("span", "What") + element("select name=kind", options));
}

Result<Html> newest_events(Visit& visit) {
  const std::uint32_t limit =
      std::min(parse_number<std::uint32_t>(visit.field("limit")).value_or(first_events), most_events);
  Fields asked = visit.fields();
  asked["limit"] = std::to_string(limit);
  Json history = TRY(visit.call("list_history", asked));
  std::reverse(history["events"].begin(), history["events"].end());

  Html all =
      history.at("damaged") == true ? alert("The history is damaged, so some events are lost.") : Html();
  all += event_table(visit, history.at("events"), "There are no such events.");
  const std::uint64_t left_out = number_in(history, "left_out");
  if (left_out == 0) return all;
  asked["limit"] = std::to_string(10 * limit);
  return all + hint(counted(left_out, "older event is", "older events are") + " left out. " +
                    (limit < most_events ? link(address_of("history", asked), "Show more")
                                         : Html("Fill in Before to see them.")));
}

}  // namespace

Html history_page(Visit& visit, const Json& /*account*/) {
  const Fields& values = visit.fields();
  const Html fields = text_field("Since", "since", values, R"(placeholder="2h, 3d or a date")") +
                      text_field("Before", "before", values) + kind_field(visit.field("kind")) +
                      text_field("Session", "session", values) + button("Filter");
  return card("history", "History, the newest first",
              query_form("history", {{"name", visit.account()}}, fields) + or_why_not(newest_events(visit)));
}

}  // namespace restante::admin::console
