#include "core/mail/uid_set.h"

#include <algorithm>
#include <iterator>

namespace restante::mail {
namespace {

auto first_reaching(const std::vector<UidSet::Range>& ranges, Uid uid) {
  return std::ranges::lower_bound(ranges, uid, {}, &UidSet::Range::second);
}

}  // namespace

UidSet::UidSet(std::initializer_list<Uid> rising) {
  for (const Uid uid : rising) append(uid);
}

UidSet UidSet::between(Uid first, Uid last) {
  UidSet set;
  set.append(first, last);
  return set;
}

void UidSet::append(Uid first, Uid last) {
  if (last < first) return;
  INVARIANT(empty() || ranges_.back().first <= first);
  if (empty() || std::uint64_t{ranges_.back().second} + 1 < first) ranges_.emplace_back(first, last);
  ranges_.back().second = std::max(ranges_.back().second, last);
}

std::uint64_t UidSet::size() const {
  std::uint64_t size = 0;
  for (const auto& [first, last] : ranges_) size += std::uint64_t{last} - first + 1;
  return size;
}

bool UidSet::contains(Uid uid) const {
  const auto range = first_reaching(ranges_, uid);
  return range != ranges_.end() && range->first <= uid;
}

std::vector<Uid> UidSet::list() const {
  std::vector<Uid> uids;
  for (const auto& [first, last] : ranges_) {
    for (std::uint64_t uid = first; uid <= last; ++uid) uids.push_back(static_cast<Uid>(uid));
  }
  return uids;
}

std::string UidSet::text() const {
  std::string text;
  for (const auto& [first, last] : ranges_)
    text += "," + std::to_string(first) + (first == last ? "" : ":" + std::to_string(last));
  return text.erase(0, 1);
}

std::vector<UidSet> UidSet::split(std::uint32_t most) const {
  std::vector<UidSet> parts;
  std::uint64_t room = 0;
  for (const auto& [first, last] : ranges_) {
    for (std::uint64_t next = first; next <= last;) {
      if (room == 0) parts.emplace_back();
      if (room == 0) room = most;
      const std::uint64_t count = std::min(room, last - next + 1);
      parts.back().append(static_cast<Uid>(next), static_cast<Uid>(next + count - 1));
      next += count;
      room -= count;
    }
  }
  return parts;
}

UidSet UidSet::operator&(const UidSet& other) const {
  if (other.ranges_.size() < ranges_.size()) return other & *this;
  UidSet both;
  for (const auto& [first, last] : ranges_) {
    for (auto it = first_reaching(other.ranges_, first); it != other.ranges_.end() && it->first <= last;
         ++it) {
      both.append(std::max(first, it->first), std::min(last, it->second));
    }
  }
  return both;
}

UidSet UidSet::operator|(const UidSet& other) const {
  std::vector<Range> merged;
  std::ranges::merge(ranges_, other.ranges_, std::back_inserter(merged));
  UidSet either;
  for (const auto& [first, last] : merged) either.append(first, last);
  return either;
}

UidSet UidSet::operator-(const UidSet& other) const {
  UidSet rest;
  for (const auto& [first, last] : ranges_) {
    std::uint64_t next = first;
    for (auto it = first_reaching(other.ranges_, first); it != other.ranges_.end() && it->first <= last;
         ++it) {
      if (next < it->first) rest.append(static_cast<Uid>(next), it->first - 1);
      next = std::uint64_t{it->second} + 1;
    }
    if (next <= last) rest.append(static_cast<Uid>(next), last);
  }
  return rest;
}

}  // namespace restante::mail
