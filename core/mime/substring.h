#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace restante::mime {

// Looks for a text in bytes that come piece by piece, ignoring ASCII case. Knuth, Morris and Pratt's
// method, so that no choice of text makes it slow.
class SubstringFinder {
 public:
  explicit SubstringFinder(std::string_view text);

  void restart() { matched_ = 0; }
  void feed(std::string_view bytes);
  bool found() const { return matched_ == text_.size(); }
  bool is_in(std::string_view bytes) {
    restart();
    feed(bytes);
    return found();
  }

 private:
  std::size_t advance(std::size_t matched, char c) const;

  std::string text_;
  std::vector<std::size_t> fallback_;  // For each prefix, its longest proper suffix that is a prefix too.
  std::size_t matched_ = 0;
};

}  // namespace restante::mime
