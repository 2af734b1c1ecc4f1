#include "core/mime/header.h"
#include "core/mime/saved_message.h"
#include "core/mime/substring.h"
#include "io/text.h"
#include "sim/seeded_random.h"
#include "tests/support/results.h"

namespace restante::mime {
namespace {

using namespace std::literals;

std::uint64_t header_bytes(std::string_view message) {
  HeaderEnd end;
  for (const char& c : message) end.feed({&c, 1});
  return end.header_bytes();
}

TEST(Header, EndsAtTheFirstEmptyLine) {
  EXPECT_EQ(header_bytes("A: b\r\n\r\nbody\r\n\r\n"), 8U);
  EXPECT_EQ(header_bytes("A: b\n\nbody"), 6U);
  EXPECT_EQ(header_bytes("\r\nbody"), 2U);
  EXPECT_EQ(header_bytes("A: b\r\n \r\nc"), 10U);
}

TEST(Header, FieldsAreSelectedWithTheirContinuations) {
  const std::string header = "To: a,\r\n b\r\nSubject : x\r\nTO: c\r\n\r\n";
  const std::vector<std::string> names{"to"};
  EXPECT_EQ(select_fields(header, names, true), "To: a,\r\n b\r\nTO: c\r\n\r\n");
  EXPECT_EQ(select_fields(header, names, false), "Subject : x\r\n\r\n");
}

TEST(SubstringFinder, AgreesWithAPlainSearch) {
  sim::SeededRandom random(1);
  const std::string_view letters = "aAb";
  const auto draw = [&](std::uint64_t most) {
    std::string text(random.below(most), ' ');
    for (char& c : text) c = random.pick(letters);
    return text;
  };
  for (int round = 0; round < 5000; ++round) {
    const std::string sought = draw(7);
    const std::string first = draw(12);
    const std::string second = draw(12);
    SubstringFinder finder(sought);
    finder.feed(first);
    finder.feed(second);
    ASSERT_EQ(finder.found(), to_upper(first + second).contains(to_upper(sought))) << sought;
  }
}

TEST(SavedMessage, ComesOutTheSameHoweverItWasSaved) {
  for (const char* saved : {"A: b\r\n\r\nc\r\n", "A: b\n\nc\n", "A: b\r\n\nc\n", "\ufeffA: b\n\nc\n",
                            "From me Sun Feb  4 09:05:00 2024\nA: b\n\nc\n"}) {
    EXPECT_EQ(SavedMessage().convert(saved), "A: b\r\n\r\nc\r\n") << saved;
  }
  EXPECT_EQ(SavedMessage().convert("From : me\n"), "From : me\r\n");
  SavedMessage in_pieces;
  EXPECT_EQ(in_pieces.convert("A: b\r\nC: d\r"), "A: b\r\nC: d\r");
  EXPECT_EQ(in_pieces.convert("\n\n"), "\n\r\n");
}

TEST(SavedMessage, NamesWhatIsWrong) {
  EXPECT_THAT(outcome(SavedMessage().convert("\xff\xfeT\0o\0"sv)), testing::HasSubstr("UTF-16"));
  EXPECT_THAT(outcome(SavedMessage().convert("A: b\r\rc\r")), testing::HasSubstr("CR alone"));
  EXPECT_THAT(outcome(SavedMessage().convert(" \n")), testing::HasSubstr("empty"));
}

}  // namespace
}  // namespace restante::mime
