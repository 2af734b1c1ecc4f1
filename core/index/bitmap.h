#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

namespace restante::index {

using Doc = std::uint32_t;  // A document's position in its segment.

// Some of a segment's documents. Both sides of an operator are of one segment.
class Bitmap {
 public:
  explicit Bitmap(std::uint64_t documents) : bytes_((documents + 7) / 8, '\0') {}
  explicit Bitmap(std::string bytes) : bytes_(std::move(bytes)) {}
  static Bitmap full(std::uint64_t documents) {
    Bitmap all(std::string(documents / 8, '\xff'));
    if (documents % 8 > 0) all.bytes_ += static_cast<char>((1U << documents % 8) - 1);
    return all;
  }

  const std::string& bytes() const { return bytes_; }  // The lowest bit comes first.
  bool empty() const { return !std::ranges::any_of(bytes_, std::identity()); }
  bool contains(Doc doc) const { return (bytes_[doc / 8] >> doc % 8 & 1) != 0; }
  void add(Doc doc) { bytes_[doc / 8] = static_cast<char>(bytes_[doc / 8] | 1 << doc % 8); }

  void operator&=(const Bitmap& other) { combine(other, std::bit_and()); }
  void operator|=(const Bitmap& other) { combine(other, std::bit_or()); }
  void operator-=(const Bitmap& other) {
    combine(other, [](char a, char b) { return a & ~b; });
  }

  std::vector<Doc> list() const {
    std::vector<Doc> docs;
    for (Doc first = 0; const char byte : bytes_) {
      for (unsigned bits = static_cast<unsigned char>(byte); bits != 0; bits &= bits - 1)
        docs.push_back(first + static_cast<Doc>(std::countr_zero(bits)));
      first += 8;
    }
    return docs;
  }

 private:
  void combine(const Bitmap& other, auto operation) {
    for (std::size_t i = 0; i < bytes_.size(); ++i)
      bytes_[i] = static_cast<char>(operation(bytes_[i], other.bytes_[i]));
  }

  std::string bytes_;
};

}  // namespace restante::index
