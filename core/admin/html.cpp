#include "core/admin/html.h"

#include <fmt/format.h>

namespace restante::admin {

Html::Html(std::string_view text) {
  for (const char c : text)
    markup_ += std::string_view("&<>\"'").contains(c) ? fmt::format("&#{};", int{c}) : std::string(1, c);
}

Html Html::trusted(std::string markup) {
  Html html;
  html.markup_ = std::move(markup);
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Html element(std::string_view opening, const Html& content) {
  return Html::trusted(
      fmt::format("<{}>{}</{}>", opening, content.markup(), opening.substr(0, opening.find(' '))));
}

Html void_element(std::string_view opening) { return Html::trusted(fmt::format("<{}>", opening)); }

std::string attribute(std::string_view name, std::string_view value) {
  return fmt::format(R"( {}="{}")", name, Html(value).markup());
}

Html table(std::initializer_list<std::string_view> headings, const std::vector<std::vector<Html>>& rows,
           std::string_view if_empty) {
  if (rows.empty()) return element("p class=quiet", if_empty);
  Html head;
  for (const std::string_view heading : headings)
    head += heading.starts_with('>') ? element("th class=number", heading.substr(1)) : element("th", heading);
  Html all = element("tr", head);
  for (const std::vector<Html>& row : rows) {
    Html cells;
    for (std::size_t column = 0; const std::string_view heading : headings)
      cells += element(heading.starts_with('>') ? "td class=number" : "td", row.at(column++));
    all += element("tr", cells);
  }
  return element("div class=scrolls", element("table", all));
}

}  // namespace restante::admin
