#include "core/search/loans.h"

#include <algorithm>

namespace restante::search {
namespace {

mail::UidSet union_of(std::vector<mail::UidSet::Range> ranges) {
  std::ranges::sort(ranges);
  mail::UidSet set;
  for (const auto& [first, last] : ranges) set.append(first, last);
  return set;
}

}  // namespace

std::size_t Loans::runs() const {
  std::size_t count = 0;
  for (const auto& [lender, runs] : by_lender_) count += runs.size();
  return count;
}

std::optional<Loans::Document> Loans::find(mail::Uid copy) const {
  for (const auto& [lender, runs] : by_lender_) {
    const auto next = runs.upper_bound(copy);
    if (next == runs.begin()) continue;
    const auto& [first, run] = *std::prev(next);
    if (copy - first < run.count) return Document{lender, run.document + (copy - first)};
  }
  return std::nullopt;
}

mail::UidSet Loans::copies(std::uint32_t longest_run) const {
  std::vector<mail::UidSet::Range> ranges;
  for (const auto& [lender, runs] : by_lender_) {
    for (const auto& [first, run] : runs) {
      if (run.count <= longest_run) ranges.emplace_back(first, first + run.count - 1);
    }
  }
  return union_of(std::move(ranges));
}

mail::UidSet Loans::copies_from(const mail::MailboxId& lender) const {
  mail::UidSet set;
  if (!by_lender_.contains(lender)) return set;
  for (const auto& [first, run] : by_lender_.at(lender)) set.append(first, first + run.count - 1);
  return set;
}

mail::UidSet Loans::documents_of(const mail::MailboxId& lender) const {
  if (!by_lender_.contains(lender)) return {};
  std::vector<mail::UidSet::Range> ranges;
  for (const auto& [first, run] : by_lender_.at(lender))
    ranges.emplace_back(run.document, run.document + run.count - 1);
  return union_of(std::move(ranges));
}

void Loans::add(mail::Uid copy, const Document& document) {
  Runs& runs = by_lender_[document.mailbox];
  if (const auto next = runs.upper_bound(copy); next != runs.begin()) {
    auto& [first, run] = *std::prev(next);
    if (copy - first == run.count && document.uid == run.document + run.count && run.count < Run::longest)
      return void(++run.count);
  }
  runs[copy] = {document.uid, 1};
}

std::vector<mail::MailboxId> Loans::end(const mail::UidSet& copies) {
  std::vector<mail::MailboxId> lenders;
  for (auto& [lender, runs] : by_lender_) {
    if ((copies_from(lender) & copies).empty()) continue;
    lenders.push_back(lender);
    for (const auto& [first, run] : std::exchange(runs, {})) {
      const mail::UidSet left = mail::UidSet::between(first, first + run.count - 1) - copies;
      for (const auto& [from, to] : left.ranges())
        runs[from] = {run.document + (from - first), to - from + 1};
    }
  }
  std::erase_if(by_lender_, [](const auto& it) { return it.second.empty(); });
  return lenders;
}

}  // namespace restante::search
