#include "core/repair/report.h"

namespace restante::repair {

void Report::add(Finding finding, const Remedy& remedy) {
  if (repairs_ && remedy) {
    const Result<void> remedied = remedy();
    finding.repaired = remedied.has_value();
    if (!remedied) finding.detail += "; the repair failed: " + remedied.error().message;
  }
  ++found_;
  if (!finding.repaired) ++left_wrong_;
  listener_(finding);
}

void Report::add_failure(std::string account, const Result<void>& check) {
  if (check) return;
  const bool is_damage = failed_with(check, Errc::corrupt) || failed_with(check, Errc::unsupported);
  add({std::move(account), is_damage ? "unreadable" : "unchecked", check.error().message});
}

void log_finding(Log& log, const Finding& finding) {
  log.warn(finding.repaired ? "damage_repaired" : "damage_left",
           {{"user", finding.account}, {"kind", finding.kind}, {"detail", finding.detail}});
}

}  // namespace restante::repair
