#include "core/admin/console/layout.h"

#include <fmt/format.h>

#include "core/admin/document.h"

namespace restante::admin::console {
namespace {

constexpr const char* console_style = R"(<style>
body { padding-top: 0 } section { padding: 14px 16px; scroll-margin-top: 12px } td { padding-block: 6px }
a { text-underline-offset: 2px } td a:not(:hover), nav a { text-decoration: none }
.bar { align-items: center; gap: 4px 20px; min-height: 36px; padding: 10px 0; margin-bottom: 18px;
  border-bottom: 1px solid var(--rule) }
.bar > b { font-size: 16px } .bar form { margin: 0 0 0 auto; align-items: center }
nav { display: flex; flex-wrap: wrap; gap: 4px } nav a { padding: 6px 10px; border-radius: 6px; color: var(--quiet) }
nav a:hover { color: var(--ink) } nav [aria-current] { color: var(--ink); background: var(--rule) }
main > nav { margin-bottom: 14px } main > header { align-items: center; gap: 4px 10px }
form { display: flex; flex-wrap: wrap; gap: 10px 12px; align-items: end; margin: 12px 0 8px }
h2 + form { margin-top: 0 } form + .events, .scrolls + p { margin-top: 14px } .badge { margin-left: 4px }
label { flex: 1 1 150px; min-width: 0 } label > span { display: block; margin-bottom: 3px; color: var(--quiet) }
label.check { flex-basis: 100%; display: flex; gap: 8px; align-items: center }
input, select, button { font: inherit; color: inherit; box-sizing: border-box; height: 36px; padding: 0 10px;
  background: var(--card); border: 1px solid color-mix(in srgb, var(--quiet) 70%, var(--card)); border-radius: 6px }
input, select { width: 100% } ::placeholder { color: var(--quiet); opacity: .7 }
[type=checkbox] { flex: none; width: 18px; height: 18px; margin: 0; accent-color: var(--first) }
button { padding: 0 14px; cursor: pointer; white-space: nowrap } button:hover { border-color: var(--first) }
button.main { background: var(--first); border-color: var(--first); color: var(--card); font-weight: 600 }
.notice { margin: 10px 0; padding: 8px 12px; border-left: 3px solid; border-radius: 4px;
  background: color-mix(in srgb, currentColor 8%, var(--card)) }
.badge { padding: 1px 8px; border: 1px solid; border-radius: 12px; font-size: 12px; white-space: nowrap }
dl { display: grid; grid-template-columns: 9em minmax(0, 1fr); gap: 6px 12px; margin: 0 0 10px }
dt { color: var(--quiet) } dd { margin: 0 } time { white-space: nowrap; font-variant-numeric: tabular-nums }
.gauge, .gauge span { display: block; height: 6px; border-radius: 3px; background: var(--first) }
.gauge { margin: 4px 0; background: var(--rule) } .gauge .bad { background: var(--bad) }
.details { display: flex; flex-wrap: wrap; gap: 0 14px; font-size: 13px } .whole { white-space: nowrap }
.names { list-style: none; margin: 12px 0 4px; padding: 0 }
.names li { border-top: 1px solid var(--rule) } .names a { display: block; padding: 8px 0; text-decoration: none }
pre { margin: 0; white-space: pre-wrap; font: 13px/1.5 ui-monospace, monospace }
.narrow { max-width: 380px; margin: 12vh auto 0 } .narrow h1 { margin-bottom: 6px } .narrow label { flex-basis: 100% }
@media (min-width: 900px) { .events td:first-child { width: 12em } .events td:nth-child(3) { width: 20em } }
@media (max-width: 640px) { input, select { font-size: 16px } input, select, button { height: 42px }
  section { padding: 12px } dl { grid-template-columns: 8em minmax(0, 1fr) } .bar nav { order: 1; width: 100% }
  .stacks :is(table, tbody, tr, td) { display: block } .stacks tr:first-child { display: none }
  .stacks tr { padding: 8px 0; border-top: 1px solid var(--rule) }
  .stacks td { padding: 1px 0; border: 0; text-align: left } label { flex-basis: 130px }
  #sessions tr + tr { display: grid; grid-template-columns: auto auto; column-gap: 10px }
  #sessions td:nth-child(even) { text-align: right } :is(#quota, #login, #history) button { width: 100% } }
</style>)";

}  // namespace

std::string page_of(std::string_view title, const Html& menu, const Html& main) {
  return document(fmt::format("{} – Restante", title),
                  element("header class=bar", element("b", "Restante") + menu) + element("main", main),
                  Html::trusted(console_style));
}

}  // namespace restante::admin::console
