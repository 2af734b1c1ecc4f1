#include "core/wire/sequence_set.h"

#include <algorithm>

#include "io/text.h"

namespace restante::wire {
namespace {

std::optional<std::uint32_t> parse_bound(std::string_view text) {
  if (text == "*") return 0;
  return text.starts_with('0') ? std::nullopt : parse_number<std::uint32_t>(text);
}

}  // namespace

std::optional<SequenceSet> SequenceSet::parse(std::string_view text) {
  SequenceSet set;
  for (;;) {
    const std::string_view range = text.substr(0, text.find(','));
    const std::size_t colon = range.find(':');
    const auto first = parse_bound(range.substr(0, colon));
    const auto last = colon == std::string_view::npos ? first : parse_bound(range.substr(colon + 1));
    if (!first || !last) return std::nullopt;
    set.ranges_.emplace_back(*first, *last);
    if (range.size() == text.size()) return set;
    text.remove_prefix(range.size() + 1);
  }
}

void SequenceSet::resolve(std::uint32_t star) {
  if (std::exchange(is_resolved_, true)) return;
  auto ranges = std::exchange(ranges_, {});
  for (auto& [first, last] : ranges) {
    if (first == 0) first = star;
    if (last == 0) last = star;
    if (first > last) std::swap(first, last);
  }
  std::ranges::sort(ranges);
  for (const auto& range : ranges) {
    if (ranges_.empty() || ranges_.back().second < range.first) ranges_.push_back(range);
    ranges_.back().second = std::max(ranges_.back().second, range.second);
  }
}

bool SequenceSet::overlaps(std::uint32_t first, std::uint32_t last) const {
  const auto range = std::ranges::partition_point(ranges_, [&](const auto& it) { return it.second < first; });
  return range != ranges_.end() && range->first <= last;
}

}  // namespace restante::wire
