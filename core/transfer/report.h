#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string>

#include "io/result.h"

namespace restante::transfer {

// What a transfer tells its operator on the way. No call suspends.
class Report {
 public:
  struct Remark {
    bool is_failure = false;  // Something was left out, or differs. Else it is only worth knowing.
    std::string place;        // A file, a folder or a message, as its owner would look for it.
    std::string text;
  };

  struct Counts {
    std::uint64_t folders = 0;
    std::uint64_t copied = 0;  // Messages, like the next three.
    std::uint64_t unchanged = 0;
    std::uint64_t reflagged = 0;
    std::uint64_t expunged = 0;
    std::uint64_t bytes = 0;  // Of those copied.
    std::uint64_t failures = 0;
    std::uint64_t shortfalls = 0;  // Among the failures.
  };

  void failure(std::string place, std::string text) {
    ++counts.failures;
    if (on_remark) on_remark({true, std::move(place), std::move(text)});
  }
  // A failure that leaves no doubt about which mail the source has, such as a UID that cannot be kept.
  void shortfall(std::string place, std::string text) {
    ++counts.shortfalls;
    failure(std::move(place), std::move(text));
  }
  std::uint64_t doubts() const { return counts.failures - counts.shortfalls; }
  void notice(std::string place, std::string text) const {
    if (on_remark) on_remark({false, std::move(place), std::move(text)});
  }
  // For what stops nothing else. Returns whether it succeeded.
  template <class T>
  bool accept(const std::string& place, const Result<T>& result) {
    if (!result) failure(place, result.error().message);
    return result.has_value();
  }
  // What is wrong with one account or mailbox stops no other, but a failing store does.
  Result<bool> isolate(const std::string& place, const Result<void>& done) {
    constexpr std::array its_own{Errc::over_quota, Errc::corrupt, Errc::not_found, Errc::no_account};
    if (!done && std::ranges::count(its_own, done.error().code) == 0) return std::unexpected(done.error());
    return accept(place, done);
  }
  void progress(const std::string& folder) const {
    if (on_progress) on_progress(folder);
  }

  std::function<void(const Remark&)> on_remark;
  std::function<void(const std::string& folder)> on_progress;
  Counts counts;
};

}  // namespace restante::transfer
