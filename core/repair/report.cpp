#include "core/repair/report.h"

namespace restante::repair {

void Report::add(Finding finding, const Remedy& remedy) {
  const Result<bool> is_real = whole_ == nullptr ? true : is_real_();
  if (!is_real) whole_->add_failure(finding.account, without_value(is_real));
  const bool is_passed_on = is_real.value_or(false);
  if (is_passed_on && repairs_ && remedy) {
    const Result<void> remedied = remedy();
    finding.repaired = remedied.has_value();
    if (!remedied) finding.detail += "; the repair failed: " + remedied.error().message;
  }
  for (Report* it = this; it != nullptr; it = is_passed_on ? it->whole_ : nullptr) {
    ++it->found_;
    if (!finding.repaired) ++it->left_wrong_;
    if (it->listener_) it->listener_(finding);
  }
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
