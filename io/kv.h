#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/port.h"
#include "io/result.h"

namespace restante {

// A sorted, transactional map on a Disk. Keys are 1 to `max_key_bytes` bytes and sort as unsigned bytes.
// get() and scan() do not suspend. They see every finished commit, and all or none of one that is under way.
class Kv : public Port {
 public:
  static constexpr std::size_t max_key_bytes = 511;

  // New values by key; no value erases the key.
  using Changes = std::map<std::string, std::optional<std::string>, std::less<>>;
  // Returns whether to go on. The views end with the call.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  virtual Result<std::optional<std::string>> get(std::string_view key) = 0;

  // Visits the keys from `first` on, in order. The visitor must not suspend.
  virtual Result<void> scan(std::string_view first, const Visitor& visit) = 0;

  struct ValueRange {
    std::string_view key;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
  };
  // For values that are too large or too cold to read in the loop: suspends, and ignores cancellation. One
  // answer for each range, cut short only by the end of the value, or Errc::not_found.
  virtual std::vector<Result<std::string>> read(std::span<const ValueRange> ranges) = 0;

  // Applies all changes or none. On success they survive a power cut. Suspends, and ignores cancellation.
  //   Errc::invalid  A key is empty or too long; nothing was changed.
  //   any other      The changes may or may not be there after the next open. Stop using this Kv.
  virtual Result<void> commit(const Changes& changes, Site site = Site::current()) = 0;

  // The same if that takes no new space of the disk. Else false, and nothing was changed.
  virtual Result<bool> commit_in_place(const Changes& changes, Site site = Site::current()) = 0;

  // Room inside its file that earlier commits have freed. Later ones can use most of it. Does not suspend.
  virtual Result<std::uint64_t> spare_bytes() = 0;

 protected:
  static Result<void> check_keys(const Changes& changes) {
    for (const auto& [key, value] : changes) {
      if (key.empty() || key.size() > max_key_bytes) return fail(Errc::invalid, "a key is empty or too long");
    }
    return {};
  }
};

}  // namespace restante
