#include "core/codec/record.h"

#include "core/codec/bytes.h"
#include "sim/seeded_random.h"
#include "tests/support/results.h"

namespace restante::codec {
namespace {

struct Sample {
  static constexpr Format format{"sample", 1};
  static auto fields(auto& self) { return std::tie(self.small, self.sign, self.text, self.maybe, self.map); }
  bool operator==(const Sample&) const = default;

  std::uint16_t small = 0;
  std::int64_t sign = 0;
  std::string text;
  std::optional<std::vector<bool>> maybe;
  std::map<std::uint32_t, std::string> map;
};

const Sample sample{300, -2, "hi", std::nullopt, {{7, "x"}}};

TEST(Record, HasAFixedEncoding) { EXPECT_EQ(to_hex(encode(sample)), "01ac02030268690001070178"); }

TEST(Record, KeepsExtremeValues) {
  for (const std::int64_t sign : {INT64_MIN, INT64_MAX}) {
    const Sample extreme{UINT16_MAX, sign, std::string(300, '\0'), std::vector{true, false}, {}};
    EXPECT_EQ(decode<Sample>(encode(extreme)), extreme);
  }
}

TEST(Record, RefusesANewerFormatByName) {
  EXPECT_EQ(outcome(decode<Sample>("\2 anything")),
            std::string(name_of(Errc::unsupported)) + ": sample: format 2 is newer than this program's 1");
}

TEST(Record, RefusesCutPaddedAndOverflowingBytes) {
  const std::string bytes = encode(sample);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FAILS(Errc::corrupt, decode<Sample>(bytes.substr(0, size)));
  }
  EXPECT_FAILS(Errc::corrupt, decode<Sample>(bytes + '\0'));
  EXPECT_FAILS(Errc::corrupt, decode<Sample>("\1\x80\x80\4" + bytes.substr(3)));
  EXPECT_FAILS(Errc::corrupt, decode<Sample>("\1\xac\x82" + ('\0' + bytes.substr(3))));
}

TEST(Record, AcceptsOnlyWhatItWouldWrite) {
  sim::SeededRandom random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = encode(sample);
    random.pick(bytes) = random.bytes(1).front();
    if (const Result<Sample> decoded = decode<Sample>(bytes)) {
      ++accepted;
      EXPECT_EQ(encode(*decoded), bytes);
    }
  }
  EXPECT_GT(accepted, 1000);
}

TEST(Bytes, MatchPublishedValues) {
  EXPECT_EQ(crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(sortable(0xabc), "0000000000000abc");
}

}  // namespace
}  // namespace restante::codec
