#include "core/coord/tally.h"

#include "core/codec/bytes.h"
#include "core/codec/seal.h"

namespace restante::coord {

void KeyCount::add(std::string_view key) {
  ++count;
  sum += codec::crc32c(key);
}

void KeyCount::subtract(std::string_view key) {
  --count;
  sum -= codec::crc32c(key);
}

Absence judge_absence(std::string_view key, const KeyCount& expected, const KeyCount& found) {
  if (found == expected) return Absence::proven;
  if (found.count + 1 != expected.count) return Absence::unknown;
  return expected.sum - found.sum == codec::crc32c(key) ? Absence::lost : Absence::proven;
}

KeyCount count_in(const Tally& tally, std::string_view bucket) {
  const auto found = tally.find(bucket);
  return found == tally.end() ? KeyCount() : found->second;
}

Tally tally_of(const KeyValues& values, const Shape& shape) {
  Tally tally;
  for (const auto& [key, value] : values) {
    if (key == shape.revision_key || codec::is_damaged(value)) continue;
    tally.try_emplace(tally.end(), std::string(shape.bucket_of(key)))->second.add(key);
  }
  return tally;
}

Revision Revision::followed_by(std::uint64_t token) const {
  constexpr std::size_t tokens_kept = 8;
  Revision next{number + 1, tokens, tally};
  next.tokens.insert(next.tokens.begin(), token);
  next.tokens.resize(std::min(next.tokens.size(), tokens_kept));
  return next;
}

}  // namespace restante::coord
