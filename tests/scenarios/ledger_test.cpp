// The judge is shown each kind of wrong answer, since the real store gives it none.

#include "scenarios/ledger.h"

#include "sim/seeded_random.h"
#include "tests/support/results.h"

namespace restante::scenarios {
namespace {

using testing::HasSubstr;

class LedgerTest : public testing::Test {
 protected:
  LedgerTest() {
    ledger.sending(first);
    ledger.acknowledged(first);
    ledger.sending(second);
  }

  std::string verdict(const std::vector<FetchedMessage>& listing, std::uint32_t uid_validity = 1) {
    return outcome(ledger.check(ledger.now(), uid_validity, listing));
  }

  sim::SeededRandom random{1};
  const std::string first = Ledger::write_letter(1, random);
  const std::string second = Ledger::write_letter(2, random);
  Ledger ledger;
};

TEST_F(LedgerTest, AnUnansweredLetterMayBeMissingUntilItIsSeen) {
  EXPECT_EQ(verdict({{1, {}, "Received: x\r\n" + first}}), "ok");
  EXPECT_EQ(verdict({{1, {}, "Received: x\r\n" + first}, {2, {}, second}}), "ok");
  EXPECT_THAT(verdict({{1, {}, "Received: x\r\n" + first}}), HasSubstr("is lost"));
}

TEST_F(LedgerTest, FindsALoss) { EXPECT_THAT(verdict({}), HasSubstr("is lost")); }
TEST_F(LedgerTest, FindsAChange) { EXPECT_THAT(verdict({{1, {}, first + "x"}}), HasSubstr("has changed")); }

TEST_F(LedgerTest, FindsAStranger) {
  EXPECT_THAT(verdict({{1, {}, first}, {2, {}, "Subject: spam\r\n"}}), HasSubstr("nothing that was sent"));
}

TEST_F(LedgerTest, FindsADuplicate) {
  EXPECT_THAT(verdict({{1, {}, first}, {2, {}, first}}), HasSubstr("has UID 1 and 2"));
}

TEST_F(LedgerTest, FindsALaterLetterUnderALowerUid) {
  EXPECT_THAT(verdict({{1, {}, second}, {2, {}, first}}), HasSubstr("out of order"));
}

TEST_F(LedgerTest, FindsABouncedLetter) {
  ledger.bounced(second);
  EXPECT_THAT(verdict({{1, {}, first}, {2, {}, second}}), HasSubstr("was bounced"));
}

TEST_F(LedgerTest, FindsANewUidValidity) {
  EXPECT_EQ(verdict({{1, {}, first}}), "ok");
  EXPECT_THAT(verdict({{1, {}, first}}, 2), HasSubstr("UIDVALIDITY"));
}

TEST_F(LedgerTest, FindsALostAndAnInventedKeyword) {
  EXPECT_THAT(verdict({{1, {"k0"}, first}}), HasSubstr("nobody set"));
  ledger.acknowledged(ledger.begin_keyword_change(random).value());
  EXPECT_EQ(verdict({{1, {"k0"}, first}}), "ok");
  EXPECT_THAT(verdict({{1, {}, first}}), HasSubstr("has lost k0"));
}

}  // namespace
}  // namespace restante::scenarios
