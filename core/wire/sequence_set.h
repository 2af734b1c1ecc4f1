#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace restante::wire {

// IMAP's set of message numbers or UIDs, such as "2,4:7,*".
class SequenceSet {
 public:
  static std::optional<SequenceSet> parse(std::string_view text);

  // Gives "*" its meaning, for good. Call it before any of the questions below.
  void resolve(std::uint32_t star);

  bool contains(std::uint32_t number) const { return overlaps(number, number); }
  bool overlaps(std::uint32_t first, std::uint32_t last) const;
  const auto& ranges() const { return ranges_; }

 private:
  // 0 stands for "*". Once resolved, they are sorted and apart.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ranges_;
  bool is_resolved_ = false;
};

}  // namespace restante::wire
