#include "core/wire/dates.h"
#include "core/wire/imap_text.h"
#include "core/wire/sequence_set.h"
#include "core/wire/smtp.h"
#include "sim/seeded_random.h"
#include "tests/support/simulate.h"

namespace restante::wire {
namespace {

// Gives out its bytes in pieces of random size.
class Trickle final : public Stream {
 public:
  Trickle(std::string bytes, std::uint64_t seed) : bytes_(std::move(bytes)), random_(seed) {}

  Result<std::size_t> read(std::span<char> buffer, Instant) override {
    if (bytes_.empty()) return fail(Errc::closed);
    const std::size_t count = bytes_.copy(buffer.data(), random_.between(1, 5));
    bytes_.erase(0, count);
    return count;
  }
  Result<void> write(std::string_view, Instant) override { return fail(Errc::closed); }
  const Endpoint& peer() const override { return peer_; }

 private:
  std::string bytes_;
  sim::SeededRandom random_;
  Endpoint peer_;
};

Result<std::string> receive_data(const std::string& sent, std::uint64_t seed = 1) {
  Trickle stream(sent + "QUIT\r\n", seed);
  StreamReader input(stream, 1s);
  std::string message;
  TRY(read_smtp_data(input, [&](std::string_view bytes) { message += bytes; }));
  EXPECT_EQ(TRY(input.line(10)), "QUIT");
  return message;
}

TEST(SmtpData, UndoesDotStuffingWhereverTheStreamIsCut) {
  simulate([](sim::Process& self) -> Result<void> {
    Random& random = self.ports().random;
    const std::string_view alphabet = "a..\r";
    for (int round = 0; round < 2000; ++round) {
      std::string message;
      std::string sent;
      for (auto lines = random.below(5); lines > 0; --lines) {
        std::string line;
        for (auto size = random.below(4); size > 0; --size) line += random.pick(alphabet);
        message += line + "\r\n";
        sent += (line.starts_with('.') ? "." : "") + line + "\r\n";
      }
      EXPECT_EQ(TRY(receive_data(sent + ".\r\n", random.next())), message);
    }
    return {};
  });
}

TEST(SmtpData, EndsOnlyAtADotBetweenTwoFullLineEnds) {
  simulate([](sim::Process&) -> Result<void> {
    EXPECT_EQ(TRY(receive_data("a\n.\nb\n.\r\nc\r.\r\n.\r\n")), "a\n.\nb\n.\r\nc\r.\r\n");
    EXPECT_EQ(TRY(receive_data("a\r\n.\nMAIL\r\n.\r\n")), "a\r\n\nMAIL\r\n");
    EXPECT_FAILS(Errc::closed, receive_data("cut short\r\n"));
    return {};
  });
}

TEST(SmtpPath, ReadsQuotingRoutesAndParameters) {
  const SmtpPath path =
      parse_smtp_path(R"(from: <@relay:"a \"b>"@x.example> size=5 SMTPUTF8)", "FROM:").value();
  EXPECT_EQ(path.address, R"("a \"b>"@x.example)");
  EXPECT_EQ(path.mailbox, R"(a "b>@x.example)");
  EXPECT_THAT(path.parameters,
              testing::ElementsAre(testing::Pair("SIZE", "5"), testing::Pair("SMTPUTF8", "")));
  for (const char* bad : {"FROM:<@a,b:c@d>", "FROM:<@a..b:c@d>"})
    EXPECT_FAILS(Errc::invalid, parse_smtp_path(bad, "FROM:")) << bad;
  EXPECT_EQ(parse_smtp_path("FROM:<>", "FROM:").value().address, "");
  for (const char* bad : {"TO:<a>", "FROM:a", "FROM:<a", "FROM:<a b>", "FROM:<a\rb>", "FROM:<\"a>"}) {
    EXPECT_FAILS(Errc::invalid, parse_smtp_path(bad, "FROM:")) << bad;
  }
}

TEST(Dates, AreReadAsClientsSpellThem) {
  for (const char* day : {"04-Feb", " 4-Feb", "4-FEB"}) {
    const DateTime time = parse_imap_date_time(day + std::string("-2024 00:30:00 +0100")).value();
    EXPECT_EQ(time.utc.time_since_epoch(), 1707003000s);
    EXPECT_EQ(imap_date_time(time), "04-Feb-2024 00:30:00 +0100");
    EXPECT_EQ(header_date_time(time), "Sun, 04 Feb 2024 00:30:00 +0100");
  }
  for (const char* bad : {"30-Feb-2024 00:00:00 +0000", "01-Foo-2024 00:00:00 +0000", "01-Feb-2024",
                          "01-Feb-2024 24:00:00 +0000", "01-Feb-2024 00:00:00 0000"}) {
    EXPECT_FALSE(parse_imap_date_time(bad)) << bad;
  }
}

TEST(SequenceSet, HoldsWhatItsRangesSay) {
  const auto members = [](const char* text) {
    SequenceSet set = SequenceSet::parse(text).value();
    set.resolve(6);
    std::string found;
    for (std::uint32_t number = 1; number < 10; ++number) found += set.contains(number) ? 'x' : '.';
    return found;
  };
  EXPECT_EQ(members("2,*"), ".x...x...");
  EXPECT_EQ(members("*:3"), "..xxxx...");
  EXPECT_EQ(members("8:*,1"), "x....xxx.");
  EXPECT_EQ(members("1:5,2:3,9:4294967295"), "xxxxx...x");
  for (const char* bad : {"", "0", "1,", "1:", "1:2:3", "4294967296"}) EXPECT_FALSE(SequenceSet::parse(bad));
}

TEST(ImapText, StaysText) {
  EXPECT_EQ(imap_astring("INBOX"), "INBOX");
  EXPECT_EQ(imap_astring("nil"), "\"nil\"");
  EXPECT_EQ(imap_astring(R"(a "b" \)"), R"("a \"b\" \\")");
  EXPECT_EQ(imap_astring("a\r\n* BYE"), "{8}\r\na\r\n* BYE");
}

TEST(ImapText, ListPatternsStopAtTheSeparatorOnlyWithPercent) {
  EXPECT_TRUE(matches_list_pattern("Work/a", "Work/%", '/'));
  EXPECT_FALSE(matches_list_pattern("Work/a/b", "Work/%", '/'));
  EXPECT_TRUE(matches_list_pattern("Work/a/b", "W*b", '/'));
  EXPECT_FALSE(matches_list_pattern("Work", "Wor", '/'));
}

}  // namespace
}  // namespace restante::wire
