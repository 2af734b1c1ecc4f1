#include "tools/restante-sim/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/text.h"

namespace restante::simulator {
namespace {

constexpr std::string_view style = R"(
body{font:14px system-ui,sans-serif;margin:1em;color:#1c1c1c;background:#fff}
table{border-collapse:collapse;width:100%;table-layout:fixed;font:12px ui-monospace,monospace;margin-top:1em}
th{position:sticky;top:0;background:#263238;color:#fff;padding:.4em;text-align:left}
td{border-left:1px solid #ddd;padding:.15em .4em;vertical-align:top;overflow-wrap:anywhere}
th:first-child{width:8em} td:first-child{color:#666;text-align:right}
.request .event{background:#e3f0fb} .fault .event{background:#ffd9b0;font-weight:bold}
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

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [text](std::string_view part) { return text.contains(part); });
}

std::string_view class_of(std::string_view who, std::string_view what) {
  if (has_any(what,
              {"is killed", "power cut", "pauses for", "clock steps", "fills up", "rados late",
               "rados unanswered", " FAILS", "fault point", "resets a", "asked to stop", "check failed"})) {
    return "fault";
  }
  if (has_any(what.substr(0, 6), {"rados ", "disk ", "kv ", "connec"})) return "storage";
  return who.contains('/') ? "process" : "request";
}

// "letter 12", if the failure names one.
std::string culprit_of(std::string_view failure) {
  const std::size_t start = failure.find("letter ");
  if (start == std::string_view::npos) return "";
  return std::string(failure.substr(start, failure.find_first_not_of("0123456789", start + 7) - start));
}

bool mentions(std::string_view text, std::string_view culprit) {
  for (std::size_t at = 0; !culprit.empty() && (at = text.find(culprit, at)) != std::string_view::npos;) {
    at += culprit.size();
    if (at == text.size() || !is_digit(text[at])) return true;
  }
  return false;
}

std::string_view lane_of(std::string_view who) { return who.substr(0, who.find('/')); }

}  // namespace

std::string Timeline::html(std::string_view title, const std::optional<std::string>& failure) const {
  std::set<std::string_view> lanes;
  for (const Event& event : events_) lanes.insert(lane_of(event.who));
  const std::string culprit = culprit_of(failure.value_or(""));
  std::string page = fmt::format(
      "<!doctype html><meta charset=utf-8><title>{0}</title><style>{1}</style><h1>{0}</h1>{2}\n"
      "<input type=checkbox id=storage><label for=storage>Show storage operations</label>"
      "<input type=checkbox id=focus><label for=focus>Only faults{3}</label>\n<table><tr "
      "class=lanes><th>seconds",
      escaped(title), style,
      failure ? "<p class=failed>" + escaped(*failure) + "</p>" : "<p>All checks passed.</p>",
      culprit.empty() ? "" : " and " + culprit);
  for (const std::string_view name : lanes) page += "<th>" + escaped(name);
  for (const Event& event : events_) {
    page += fmt::format("\n<tr class=\"{}{}\"><td>{}.{:06}", class_of(event.who, event.what),
                        mentions(event.what, culprit) ? " culprit" : "", event.time / 1s,
                        (event.time % 1s).count());
    const std::string_view lane = lane_of(event.who);
    const std::string process = event.who.contains('/') ? event.who.substr(lane.size() + 1) + ": " : "";
    for (const std::string_view name : lanes)
      page += name == lane ? "<td class=event>" + escaped(process + event.what) : "<td>";
  }
  return page + "\n</table>\n";
}

}  // namespace restante::simulator
