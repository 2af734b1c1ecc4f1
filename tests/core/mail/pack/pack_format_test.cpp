#include "core/mail/pack/packed_page.h"
#include "sim/seeded_random.h"
#include "tests/support/results.h"

namespace restante::mail::pack_format_test {
namespace {

constexpr PackId id = 0x0102030405060708;

PackEntry entry_of(char name, std::string bytes) {
  return {.label = {{{{name}}, bytes.size(), 100, 1}}, .bytes = std::move(bytes), .summary = "s"};
}

TEST(PackFormat, HasTheseBytes) {
  EXPECT_EQ(codec::to_hex(build_pack(id, std::vector{entry_of('a', "large")}, 16, 1)).substr(0, 46),
            "08070605040302011875fa840500000000016c61726765");
  EXPECT_EQ(
      codec::to_hex(codec::encode(entry_of('a', "mail"))),
      "0161000000000000000000000000000000046401000000000000000000000000000000000000000000046d61696c0173");
  EXPECT_EQ(codec::to_hex(codec::encode(PackPlace{1, 2, 3, 4, 5, {6, 7, {8, 9}}})), "0101020304050607020809");
  EXPECT_EQ(codec::to_hex(codec::encode(PackRecord{1, WallTime(1us), 3, 4, 5, 6, true, false})),
            "010102030405060100");
  EXPECT_EQ(codec::to_hex(codec::encode(PackWork{.draft = 1, .spent = {2}})), "01010000000102");
}

TEST(PackFormat, ADamagedByteCostsOnlyTheBlobsOfItsBlockAndIsNeverServed) {
  sim::SeededRandom random(1);
  std::vector<PackEntry> entries;
  for (char name = 0; name < 24; ++name)
    entries.push_back(
        entry_of(name, codec::to_hex(random.bytes(random.between(1, name % 4 == 0 ? 400 : 20)))));
  const std::string sound = build_pack(id, entries, 400, 3);
  const std::vector<PlacedEntry> placed = parse_pack(id, sound).value();
  ASSERT_EQ(placed.size(), entries.size());
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string pack = sound;
    pack[at] = static_cast<char>(pack[at] ^ 1 << random.below(8));
    std::size_t listed = 0;
    for (std::size_t i = 0; i < placed.size(); ++i) {
      const PackPlace& place = placed[i].place;
      const ByteRange own = range_of_own_blocks(place.own, 0, place.own.lengths.size());
      const bool has_entry = at < place.block || at >= place.block + place.block_length;
      const bool is_spared = has_entry && (at < own.offset || at >= own.offset + own.length);
      const Result<PackEntry> read = whole_entry(pack, place, entries[i].label.blob);
      ASSERT_EQ(read ? read->bytes : "", is_spared ? entries[i].bytes : "") << at;
      listed += has_entry ? 1 : 0;
    }
    ASSERT_EQ(parse_pack(id, pack).value().size(), listed) << at;
  }
}

TEST(PackFormat, ABlockIsSoundOnlyInItsOwnPackAndPlace) {
  const std::string pack = build_pack(id, std::vector{entry_of('a', "mail")}, 400, 1);
  EXPECT_OK(open_block(id, 0, pack));
  EXPECT_FAILS(Errc::corrupt, open_block(id + 1, 0, pack));
  EXPECT_FAILS(Errc::corrupt, open_block(id, 1, pack));
}

TEST(PackFormat, BytesThatDoNotCompressAreStoredAsTheyAre) {
  const std::string noise = sim::SeededRandom(1).bytes(100'000);
  EXPECT_TRUE(build_pack(id, std::vector{entry_of('a', noise)}, 256 << 10, 9).contains(noise));
}

}  // namespace
}  // namespace restante::mail::pack_format_test
