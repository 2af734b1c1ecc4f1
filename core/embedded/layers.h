#pragma once

#include "io/kv.h"

// Changes that lie over a Kv, or over other changes.
namespace restante::embedded {

// Lays `changes` over the keys that `scan_below` visits.
Result<void> scan_through(const Kv::Changes& changes, std::string_view first, const Kv::Visitor& visit,
                          const auto& scan_below) {
  auto change = changes.lower_bound(first);
  if (change == changes.end()) return scan_below(visit);
  bool wanted = true;
  const auto visit_change = [&] {
    if (change->second) wanted = visit(change->first, *change->second);
    ++change;
  };
  TRY(scan_below([&](std::string_view key, std::string_view value) {
    while (wanted && change != changes.end() && change->first < key) visit_change();
    if (!wanted) return false;
    if (change != changes.end() && change->first == key) {
      visit_change();
    } else {
      wanted = visit(key, value);
    }
    return wanted;
  }));
  while (wanted && change != changes.end()) visit_change();
  return {};
}

}  // namespace restante::embedded
