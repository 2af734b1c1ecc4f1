#include "core/admin/document.h"

#include <fmt/format.h>

namespace restante::admin {
namespace {

constexpr const char* shared_style = R"(
:root { color-scheme: light dark; --page: #f5f5f2; --card: #fff; --ink: #1c2126; --quiet: #626b74; --rule: #e0e2e4;
  --first: #1f66b3; --second: #b8590a; --good: #1b7a43; --bad: #b3261e }
@media (prefers-color-scheme: dark) { :root { --page: #14171a; --card: #1d2125; --ink: #e4e7ea; --quiet: #98a1aa;
  --rule: #31373d; --first: #6cb0f5; --second: #f0a35c; --good: #62c98c; --bad: #f28b82 } }
body { font: 14px/1.45 system-ui, sans-serif; background: var(--page); color: var(--ink); max-width: 1180px;
  margin: 0 auto; padding: 20px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 0 } h2 { font-size: 15px; margin: 0 0 8px } p { margin: 4px 0 } a { color: var(--first) }
:focus-visible { outline: 2px solid var(--first); outline-offset: 2px }
header { display: flex; flex-wrap: wrap; gap: 4px 16px; align-items: baseline; margin-bottom: 14px }
.cards, .charts { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(min(330px, 100%), 1fr)) }
.cards { grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)) }
section { background: var(--card); border: 1px solid var(--rule); border-radius: 6px; padding: 12px 14px;
  grid-column: 1 / -1; min-width: 0 }
section.half { grid-column: auto } .scrolls { overflow-x: auto }
table { border-collapse: collapse; width: 100% }
th { color: var(--quiet); font-weight: 500; overflow-wrap: normal } td { border-top: 1px solid var(--rule) }
th, td { text-align: left; vertical-align: top; padding: 4px 14px 4px 0; min-width: 4em }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.quiet { color: var(--quiet) } .good { color: var(--good) } .bad { color: var(--bad) } b { font-weight: 600 }
figure { margin: 0 } figcaption span { margin-left: 10px; font-size: 12px; white-space: nowrap }
text { fill: var(--quiet); font-size: 10px } .grid { stroke: var(--rule) }
.line0, .line1 { fill: none; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round }
.line0 { stroke: var(--first) } .key0 { color: var(--first) }
.line1 { stroke: var(--second); stroke-dasharray: 4 3 } .key1 { color: var(--second) }
@media (max-width: 640px) { body { padding: 12px } th, td { padding-right: 8px; min-width: 0 }
  th.number { white-space: normal } td:first-child { min-width: 7em } :is(#servers, #jobs) td { white-space: nowrap } }
)";

}  // namespace

std::string document(std::string_view title, const Html& body, const Html& head) {
  return fmt::format(
      "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content=width=device-width>"
      "{}<style>{}</style>{}{}</html>\n",
      element("title", title).markup(), shared_style, head.markup(), body.markup());
}

Html card(std::string_view id, const Html& title, const Html& content, Width width) {
  return element("section" + attribute("id", id) + (width == Width::half ? " class=half" : ""),
                 element("h2", title) + content);
}

}  // namespace restante::admin
