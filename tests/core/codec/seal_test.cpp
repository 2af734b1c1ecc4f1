#include "core/codec/seal.h"

#include "core/codec/bytes.h"
#include "tests/support/results.h"

namespace restante::codec {
namespace {

const Place place{"space", "object", "key"};

std::string unsealed(const Place& where, std::string stored, bool accepts_unsealed) {
  where.unseal(stored, accepts_unsealed);
  return stored;
}

TEST(Seal, HasAFixedEncoding) {
  using namespace std::string_view_literals;
  std::string expected = "~value";
  put_fixed(expected, crc32c("space\0object\0key\0value"sv));
  EXPECT_EQ(place.seal("value"), expected);
  EXPECT_EQ(unsealed(place, expected, false), "value");
}

TEST(Seal, ShowsEveryFlippedBitEvenWhileOldValuesAreAccepted) {
  const std::string sound = place.seal("\1 record");
  for (std::size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    std::string stored = sound;
    stored[bit / 8] = static_cast<char>(stored[bit / 8] ^ 1 << bit % 8);
    for (const bool accepts_unsealed : {false, true})
      EXPECT_EQ(unsealed(place, stored, accepts_unsealed), as_damaged(stored)) << bit;
  }
}

TEST(Seal, HoldsOnlyInItsPlace) {
  for (const Place& other : {Place{"other", "object", "key"}, Place{"space", "other", "key"},
                             Place{"space", "object", "other"}, Place{"space", "objectk", "ey"}})
    EXPECT_TRUE(is_damaged(unsealed(other, place.seal("value"), true)));
}

TEST(Seal, MayBeMissingOnlyWhileOldValuesAreAccepted) {
  EXPECT_EQ(unsealed(place, "\1old", true), "\1old");
  EXPECT_TRUE(is_damaged(unsealed(place, "\1old", false)));
}

}  // namespace
}  // namespace restante::codec
