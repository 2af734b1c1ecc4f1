#pragma once

#include <optional>
#include <vector>

#include "core/admin/html.h"
#include "io/clock.h"

namespace restante::admin {

struct Series {
  std::string_view name;
  std::vector<std::optional<double>> values;  // Evenly spaced, the newest last. None is a gap.
};

// Lines over the time `span`, from 0 up, as a figure with inline SVG. It takes up to two series.
Html chart(std::string_view title, std::string_view unit, const std::vector<Series>& lines, Duration span);

std::string brief(Duration duration);  // Such as "3 min".

}  // namespace restante::admin
