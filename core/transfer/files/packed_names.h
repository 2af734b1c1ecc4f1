#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace restante::transfer {

// File names in one block of memory, which takes half of what as many strings do.
class PackedNames {
 public:
  bool operator==(const PackedNames& other) const {
    return std::ranges::equal(starts_, other.starts_, [&](std::size_t own, std::size_t others) {
      return std::string_view(&text_[own]) == &other.text_[others];
    });
  }

  std::size_t size() const { return starts_.size(); }
  // Until the next change.
  std::string_view operator[](std::size_t index) const { return &text_[starts_[index]]; }

  void push_back(std::string_view name) { starts_.push_back(store(name)); }
  void replace(std::size_t index, std::string_view name) { starts_[index] = store(name); }

  void sort_by(const auto& key_of) {
    std::ranges::sort(starts_, {}, [&](std::size_t start) { return key_of(&text_[start]); });
  }

  // The index of the first name that `is_before` does not hold for.
  std::size_t partition_point(const auto& is_before) const {
    const auto found =
        std::ranges::partition_point(starts_, [&](std::size_t start) { return is_before(&text_[start]); });
    return static_cast<std::size_t>(found - starts_.begin());
  }

 private:
  std::size_t store(std::string_view name) {
    const std::size_t start = text_.size();
    text_.append(name).push_back('\0');
    return start;
  }

  std::string text_;
  std::vector<std::size_t> starts_;
};

}  // namespace restante::transfer
