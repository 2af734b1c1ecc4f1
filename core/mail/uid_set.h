#pragma once

#include <utility>
#include <vector>

#include "core/mail/ids.h"

namespace restante::mail {

// UIDs as sorted ranges with room between them. It is built in rising order.
class UidSet {
 public:
  using Range = std::pair<Uid, Uid>;  // Both ends included.

  static auto fields(auto& self) { return std::tie(self.ranges_); }
  bool operator==(const UidSet&) const = default;

  UidSet() = default;
  UidSet(std::initializer_list<Uid> rising);
  static UidSet between(Uid first, Uid last);  // Empty if `last` is the lower.
  static UidSet from(Uid first) { return between(first, UINT32_MAX); }
  static UidSet keys_of(const auto& map) {
    UidSet set;
    for (const auto& [uid, value] : map) set.append(uid);
    return set;
  }

  // The range must not begin below the last one.
  void append(Uid first, Uid last);
  void append(Uid uid) { append(uid, uid); }

  bool empty() const { return ranges_.empty(); }
  std::uint64_t size() const;
  bool contains(Uid uid) const;
  const std::vector<Range>& ranges() const { return ranges_; }
  std::vector<Uid> list() const;
  std::string text() const;                             // Such as "2,4:7".
  std::vector<UidSet> split(std::uint32_t most) const;  // In order, into sets of up to `most` UIDs.

  UidSet operator&(const UidSet& other) const;
  UidSet operator|(const UidSet& other) const;
  UidSet operator-(const UidSet& other) const;

 private:
  std::vector<Range> ranges_;
};

}  // namespace restante::mail
