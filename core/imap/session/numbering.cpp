#include "core/imap/session/numbering.h"

#include <algorithm>

namespace restante::imap {

void Numbering::append(const mail::UidSet& higher) {
  for (const auto& [first, last] : higher.ranges()) {
    uids_.append(first, last);
    first_numbers_.resize(uids_.ranges().size(), count_ + 1);
    count_ += last - first + 1;
  }
}

std::uint32_t Numbering::number_of(mail::Uid uid) const {
  const auto range = std::ranges::lower_bound(uids_.ranges(), uid, {}, &mail::UidSet::Range::second);
  return first_numbers_.at(static_cast<std::size_t>(range - uids_.ranges().begin())) + (uid - range->first);
}

mail::Uid Numbering::uid_of(std::uint32_t number) const {
  const auto place =
      static_cast<std::size_t>(std::ranges::upper_bound(first_numbers_, number) - first_numbers_.begin() - 1);
  return uids_.ranges().at(place).first + (number - first_numbers_[place]);
}

void Numbering::resolve(wire::SequenceSet& set, bool by_uid) const {
  set.resolve(by_uid && count_ > 0 ? uid_of(count_) : count_);
}

Result<mail::UidSet> Numbering::select(wire::SequenceSet set, bool by_uid) const {
  resolve(set, by_uid);
  if (!by_uid && (set.ranges().front().first == 0 || set.ranges().back().second > count_)) {
    return fail(Errc::invalid, "There is no message of that number");
  }
  return spans_of(std::move(set), by_uid) & uids_;
}

mail::UidSet Numbering::spans_of(wire::SequenceSet set, bool by_uid) const {
  resolve(set, by_uid);
  mail::UidSet spans;
  for (const auto& [first, last] : set.ranges()) {
    if (by_uid) {
      spans.append(first, last);
    } else if (count_ > 0 && first <= count_) {
      spans.append(uid_of(std::max(first, 1U)), uid_of(std::min(last, count_)));
    }
  }
  return spans;
}

}  // namespace restante::imap
