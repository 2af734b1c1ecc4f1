#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/result.h"

namespace re2 {
class RE2;
}

// Both kinds work on bytes, in time that is linear in the text.
namespace restante::sieve {

// A text, or a piece of a long one. Each piece repeats the end of the one before.
struct Window {
  static constexpr std::size_t most_bytes = 1UZ << 20;
  static constexpr std::size_t overlap = 64UZ << 10;

  std::string_view text;
  std::uint64_t offset = 0;
  bool is_last = true;
};

// A POSIX extended regular expression.
class Regex {
 public:
  static constexpr std::size_t most_memory = 256UZ << 10;

  static Result<Regex> compile(std::string_view pattern, bool ignores_case);  // Errc::invalid

  std::uint64_t work_per_byte() const;
  std::size_t group_count() const;
  // `groups` gets the match, and then its groups.
  bool is_in(const Window& window, std::vector<std::string>* groups = nullptr) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

// A pattern with "*" and "?", for one text at a time. Each star takes as little as it can.
class Glob {
 public:
  explicit Glob(std::string_view pattern);

  std::uint64_t work_per_byte() const { return work_per_byte_; }
  bool matches(const Window& window);  // The text of this window and those before it.
  // After a match of a text in one window: that text, and then what each wildcard has taken. `original` is
  // the text before its case was folded.
  std::vector<std::string> wildcards_in(std::string_view original) const;

 private:
  // What lies between two stars.
  struct Segment {
    bool fits(std::string_view text, std::size_t at) const;
    std::size_t find(std::string_view text, std::size_t from) const;

    std::string bytes;
    std::vector<bool> is_wild;
    bool has_wild = false;
  };

  std::size_t place_next(const Window& window) const;

  std::vector<Segment> segments_;
  std::vector<std::uint64_t> ends_;  // In the text, of those that have been found.
  std::uint64_t work_per_byte_ = 1;
};

// Unlike std::string_view::find(), in linear time.
std::size_t find_bytes(std::string_view text, std::string_view wanted, std::size_t from = 0);

}  // namespace restante::sieve
