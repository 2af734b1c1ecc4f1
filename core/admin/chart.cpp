#include "core/admin/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace restante::admin {
namespace {

// The plot, inside a picture of 360 by 130.
constexpr double left = 44;
constexpr double right = 352;
constexpr double top = 10;
constexpr double bottom = 108;

// The next of 1, 2, 5, 10, 20 and so on.
double round_up(double value) {
  double decade = 1;
  while (true) {
    for (const double step : {1, 2, 5}) {
      if (value <= step * decade) return step * decade;
    }
    decade *= 10;
  }
}

std::string figure_of(double value) {
  return value < 100 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
}

Html label(double x, double y, std::string_view anchor, const Html& text) {
  return element(fmt::format("text x={} y={} text-anchor={}", x, y, anchor), text);
}

Html line_of(const Series& series, std::size_t number, double ceiling) {
  const double step = (right - left) / static_cast<double>(std::max(series.values.size(), 2UZ) - 1);
  std::string path;
  bool continues = false;
  for (std::size_t older = series.values.size(); const std::optional<double>& value : series.values) {
    const double x = right - step * static_cast<double>(--older);
    // "h0" makes a lone value a dot.
    if (value)
      path += fmt::format("{}{:.1f} {:.1f}h0", continues ? 'L' : 'M', x,
                          bottom - (bottom - top) * *value / ceiling);
    continues = value.has_value();
  }
  return element(fmt::format(R"(path class=line{} d="{}")", number, path), {});
}

}  // namespace

Html chart(std::string_view title, std::string_view unit, const std::vector<Series>& lines, Duration span) {
  double highest = 0;
  for (const Series& series : lines) {
    for (const std::optional<double>& value : series.values) highest = std::max(highest, value.value_or(0));
  }
  const double ceiling = round_up(highest);
  Html picture = label(left, 124, "start", brief(span) + " ago") + label(right, 124, "end", "now");
  for (const double share : {0.0, 0.5, 1.0}) {
    const double y = bottom - (bottom - top) * share;
    picture += element(fmt::format(R"(path class=grid d="M{} {}H{}")", left, y, right), {});
    picture += label(left - 6, y + 4, "end", figure_of(ceiling * share));
  }
  Html caption = element("b", title);
  for (std::size_t number = 0; const Series& series : lines) {
    picture += line_of(series, number, ceiling);
    const std::optional<double> last = series.values.empty() ? std::nullopt : series.values.back();
    caption += element(fmt::format("span class=key{}", number++),
                       fmt::format("{} {} {}", series.name, last ? figure_of(*last) : "–", unit));
  }
  return element("figure", element("figcaption", caption) + element(R"(svg viewBox="0 0 360 130" role=img)",
                                                                    element("title", title) + picture));
}

std::string brief(Duration duration) {
  if (duration < 2min) return fmt::format("{} s", std::max(duration, Duration()) / 1s);
  if (duration < 2h) return fmt::format("{} min", duration / 1min);
  return duration < 48h ? fmt::format("{} h", duration / 1h) : fmt::format("{} days", duration / 24h);
}

}  // namespace restante::admin
