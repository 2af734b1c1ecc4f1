#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/codec/record.h"
#include "io/object_store.h"

// How an object can tell that a key is missing. Its keys fall into buckets by their first bytes, and each
// write also stores the count and a checksum of every bucket's keys. So a scan shows whether it has found
// all, and a key that was not found needs at most a scan of its bucket. If just one key is lost, the checksum
// says which.
namespace restante::coord {

struct KeyCount {
  static auto fields(auto& self) { return std::tie(self.count, self.sum); }
  bool operator==(const KeyCount&) const = default;

  void add(std::string_view key);
  void subtract(std::string_view key);

  std::uint32_t count = 0;
  std::uint32_t sum = 0;
};

enum class Absence : std::uint8_t {
  proven,
  lost,     // The key should be there.
  unknown,  // Several keys of its bucket are lost, and it may be one of them.
};

// For a key that is not among the sound ones that were `found` in its bucket.
Absence judge_absence(std::string_view key, const KeyCount& expected, const KeyCount& found);

// Where an object keeps its Revision, and how many bytes of a key name its bucket. Fixed for good.
struct Shape {
  std::string_view bucket_of(std::string_view key) const { return key.substr(0, bucket_bytes); }

  const char* revision_key = "rev";
  std::size_t bucket_bytes = 3;
};

// No bucket in it is empty.
using Tally = std::map<std::string, KeyCount, std::less<>>;

KeyCount count_in(const Tally& tally, std::string_view bucket);

// Of the keys whose values are sound, but for the revision's.
Tally tally_of(const KeyValues& values, const Shape& shape);

// What every write of a GuardedObject replaces.
struct Revision {
  static constexpr codec::Format format{"revision", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.number, self.tokens), codec::since<2>(self.tally));
  }

  Revision followed_by(std::uint64_t token) const;

  std::uint64_t number = 0;
  std::vector<std::uint64_t> tokens;  // Newest first.
  std::optional<Tally> tally;         // None in an object that 0.1.0 wrote last.
};

}  // namespace restante::coord
