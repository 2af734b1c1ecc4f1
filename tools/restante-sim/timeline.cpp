#include "tools/restante-sim/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace restante::simulator {
namespace {

using scenarios::Story;

constexpr std::string_view style = R"(
body{font:14px system-ui,sans-serif;margin:1em;color:#1c1c1c;background:#fff}
table{border-collapse:collapse;width:100%;table-layout:fixed;font:12px ui-monospace,monospace;margin-top:1em}
th{position:sticky;top:0;background:#263238;color:#fff;padding:.4em;text-align:left}
td{border-left:1px solid #ddd;padding:.15em .4em;vertical-align:top;overflow-wrap:anywhere}
th:first-child{width:8em} td:first-child{color:#666;text-align:right}
.request .event{background:#e3f0fb} .wire .event{background:#f1f7fc} .fault .event{background:#ffd9b0;font-weight:bold}
.storage .event{color:#555} .culprit .event{background:#fff59d;outline:2px solid #c62828}
.failed{background:#c62828;color:#fff;padding:.6em} label{margin-right:1.5em}
#storage:not(:checked)~table .storage,#focus:checked~table tr:not(.culprit,.fault,.lanes){display:none}
)";

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text)
    out += std::string_view("<>&\"").contains(c) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return out;
}

constexpr std::array class_names = {"request", "wire", "process", "storage", "fault"};

std::string_view lane_of(std::string_view who) { return who.substr(0, who.find('/')); }

}  // namespace

std::string timeline_of(const Story& story, std::string_view title,
                        const std::optional<std::string>& failure) {
  std::set<std::string_view> lanes;
  for (const Story::Event& event : story.events()) lanes.insert(lane_of(event.who));
  const std::string culprit = scenarios::letter_in(failure.value_or(""));
  const std::vector<bool> life = story.life_of(culprit);
  auto is_in_life = life.begin();
  std::string page = fmt::format(
      "<!doctype html><meta charset=utf-8><title>{0}</title><style>{1}</style><h1>{0}</h1>{2}\n"
      "<input type=checkbox id=storage><label for=storage>Show storage operations</label>"
      "<input type=checkbox id=focus><label for=focus>Only faults{3}</label>\n<table><tr "
      "class=lanes><th>seconds",
      escaped(title), style,
      failure ? "<p class=failed>" + escaped(*failure) + "</p>" : "<p>All checks passed.</p>",
      culprit.empty() ? "" : " and the life of " + culprit);
  for (const std::string_view name : lanes) page += "<th>" + escaped(name);
  for (const Story::Event& event : story.events()) {
    page += fmt::format("\n<tr class=\"{}{}\"><td>{}.{:06}", class_names.at(std::to_underlying(event.kind)),
                        *is_in_life++ ? " culprit" : "", event.time / 1s, (event.time % 1s).count());
    const std::string_view lane = lane_of(event.who);
    const std::string process = event.who.contains('/') ? event.who.substr(lane.size() + 1) + ": " : "";
    for (const std::string_view name : lanes)
      page += name == lane ? "<td class=event>" + escaped(process + event.what) : "<td>";
  }
  return page + "\n</table>\n";
}

std::string life_of(const Story& story, std::string_view letter) {
  const std::vector<bool> life = story.life_of(letter);
  std::string text;
  for (std::size_t i = 0; i < life.size(); ++i) {
    const Story::Event& event = story.events()[i];
    if (life[i] || (event.kind == Story::Kind::fault && !text.empty())) text += event.text() + '\n';
  }
  return text;
}

}  // namespace restante::simulator
