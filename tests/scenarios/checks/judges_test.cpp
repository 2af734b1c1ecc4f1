// The judges are shown each kind of wrong answer, since the real store gives them none.

#include "scenarios/checks/history.h"
#include "scenarios/harness/letters.h"
#include "tests/support/results.h"

namespace restante::scenarios {
namespace {

using Arrival = History::Arrival;
using Change = History::Change;
using Name = History::NameRequest;
using testing::HasSubstr;

class Judges : public testing::Test {
 protected:
  Span next(bool answered = true) {
    clock += 2;
    return {clock - 1, answered ? clock : unanswered};
  }
  void deliver(std::uint64_t letter, bool answered = true) {
    history.arrivals.push_back({next(answered), Arrival::Kind::original, letter, "INBOX"});
  }
  void change(Change::Kind kind, FlagMask flags = 0, bool answered = true) {
    history.changes.push_back({next(answered), kind, {1, 1}, flags});
  }
  std::string list(std::map<std::uint32_t, History::Listing::Message> messages,
                   std::uint32_t uid_validity = 1) {
    history.listings.push_back(
        {next(), uid_validity == 1 ? "INBOX" : "A", uid_validity, std::move(messages)});
    return outcome(judge_messages(history));
  }

  History history;
  Moment clock = 0;
};

TEST_F(Judges, AnUnansweredLetterMayBeMissingUntilItIsSeen) {
  deliver(1, false);
  EXPECT_EQ(list({}), "ok");
  EXPECT_EQ(list({{1, {1}}}), "ok");
  EXPECT_THAT(list({}), testing::AllOf(HasSubstr("is lost"), HasSubstr("view of INBOX at ")));
}

TEST_F(Judges, FindALoss) {
  deliver(1);
  EXPECT_THAT(list({}), HasSubstr("acknowledged and is lost"));
}

TEST_F(Judges, FindADuplicate) {
  deliver(1);
  EXPECT_THAT(list({{1, {1}}, {2, {1}}}), HasSubstr("no request has put it"));
}

TEST_F(Judges, FindABouncedLetter) {
  deliver(1);
  history.arrivals.back().refused = true;
  EXPECT_THAT(list({{1, {1}}}), HasSubstr("no request has put it"));
}

TEST_F(Judges, FindALaterLetterUnderALowerUidAndAUidUsedAgain) {
  deliver(1);
  deliver(2);
  EXPECT_THAT(list({{1, {2}}, {2, {1}}}), HasSubstr("out of order"));
  EXPECT_THAT(list({{1, {1}}}), HasSubstr("is both letter"));
}

TEST_F(Judges, LetAnUnansweredStoreLandLateButOnlyOnce) {
  deliver(1);
  change(Change::Kind::set_flags, 2, false);
  change(Change::Kind::clear_flags, 2);
  EXPECT_EQ(list({{1, {1, 2}}}), "ok");
  change(Change::Kind::clear_flags, 2);
  EXPECT_THAT(list({{1, {1, 2}}}), HasSubstr("no order"));
}

TEST_F(Judges, FindAnExpungedMessageThatIsBack) {
  deliver(1);
  change(Change::Kind::expunge);
  change(Change::Kind::set_flags, deleted_flag);
  EXPECT_EQ(list({{1, {1, deleted_flag}}}), "ok");
  change(Change::Kind::expunge);
  EXPECT_THAT(list({{1, {1, deleted_flag}}}), HasSubstr("back"));
}

TEST_F(Judges, WantAnInterruptedMoveInExactlyOneMailbox) {
  deliver(1);
  history.arrivals.push_back({next(false), Arrival::Kind::move, 1, "A"});
  change(Change::Kind::take_away, 0, false);
  const Moment at_rest = clock;
  EXPECT_EQ(list({{1, {1}}}), "ok");
  EXPECT_OK(judge_totals(history, at_rest));
  EXPECT_EQ(list({{1, {1}}}, 2), "ok");
  EXPECT_THAT(outcome(judge_totals(history, at_rest)), HasSubstr("2 times"));
  EXPECT_THAT(outcome(judge_totals(history, clock)), HasSubstr("0 times"));
}

TEST_F(Judges, ExcuseAMissingLetterOnlyByAnExpungeOrADeletion) {
  deliver(1);
  list({{1, {1}}});
  change(Change::Kind::set_flags, deleted_flag);
  history.arrivals.push_back({next(false), Arrival::Kind::move, 1, "T"});
  EXPECT_THAT(outcome(judge_totals(history, clock)), HasSubstr("0 times"));
  history.name_requests.push_back({next(), Name::Kind::remove, "U"});
  EXPECT_THAT(outcome(judge_totals(history, clock)), HasSubstr("0 times"));
  history.name_requests.push_back({next(), Name::Kind::rename, "T", "V"});
  history.name_requests.push_back({next(), Name::Kind::remove, "V"});
  EXPECT_OK(judge_totals(history, clock));
  history.name_requests.clear();
  change(Change::Kind::expunge);
  EXPECT_OK(judge_totals(history, clock));
}

TEST_F(Judges, LetNothingLandOnceTheServersHaveSettled) {
  deliver(1);
  change(Change::Kind::set_flags, 2, false);
  deliver(2, false);
  history.settled = next().asked;
  EXPECT_EQ(list({{1, {1}}}), "ok");
  EXPECT_THAT(list({{1, {1, 2}}}), HasSubstr("letter 1 as UID 1"));
  history.listings.pop_back();
  EXPECT_THAT(list({{1, {1}}, {2, {2}}}), HasSubstr("letter 2 as UID 2"));
}

TEST_F(Judges, ExcuseAnExtraCopyOnlyByARemovalDuringItsDelivery) {
  for (const bool is_during : {true, false}) {
    history = {};
    history.arrivals.push_back({next(), Arrival::Kind::one_of_many, 1, "INBOX"});
    list({{1, {1}}});
    change(Change::Kind::set_flags, deleted_flag);
    change(Change::Kind::expunge);
    if (is_during) history.arrivals.back().span.answered = next().answered;
    const Moment at_rest = clock;
    EXPECT_THAT(list({{2, {1}}}), HasSubstr(is_during ? "ok" : "no request has put it"));
    list({{1, {1}}}, 2);
    EXPECT_EQ(judge_totals(history, at_rest).has_value(), is_during);
  }
}

TEST_F(Judges, WantACopyToHaveTheFlagsThatItsSourceHadThen) {
  deliver(1);
  change(Change::Kind::set_flags, 2);
  history.arrivals.push_back({.span = next(),
                              .kind = Arrival::Kind::copy,
                              .letter = 1,
                              .mailbox = "A",
                              .place = {2, 1},
                              .source = {1, 1}});
  change(Change::Kind::set_flags, deleted_flag);
  list({{1, {1, 3}}});
  EXPECT_EQ(list({{1, {1, 2}}}, 2), "ok");
  history.listings.pop_back();
  EXPECT_THAT(list({{1, {1, 3}}}, 2), HasSubstr("has flags"));
}

TEST_F(Judges, ExcuseOneCopyForEachExpungeAfterItsFlag) {
  deliver(1);
  list({{1, {1}}});
  change(Change::Kind::expunge);
  change(Change::Kind::set_flags, deleted_flag);
  EXPECT_THAT(outcome(judge_totals(history, clock)), HasSubstr("not 1 to 1"));
  history.arrivals.push_back({next(), Arrival::Kind::copy, 1, "A"});
  change(Change::Kind::expunge);
  EXPECT_THAT(outcome(judge_totals(history, clock)), HasSubstr("not 1 to 2"));
}

TEST_F(Judges, FindAConditionalStoreOnOtherFlags) {
  deliver(1);
  change(Change::Kind::set_flags, 2);
  change(Change::Kind::set_flags, 4);
  history.changes.back().expected = 2;
  EXPECT_EQ(list({{1, {1, 6}}}), "ok");
  history.changes.back().expected = 0;
  EXPECT_THAT(outcome(judge_messages(history)), HasSubstr("no order"));
}

TEST_F(Judges, ExcuseACachesOldFlagsOnlyWhileTheirMessageGoes) {
  deliver(1);
  change(Change::Kind::set_flags, deleted_flag);
  history.listings.push_back(
      {.span = next(), .mailbox = "INBOX", .uid_validity = 1, .messages = {{1, {1}}}, .is_cached = true});
  change(Change::Kind::expunge);
  EXPECT_THAT(outcome(judge_messages(history)), HasSubstr("no order"));
  history.listings.back().span.answered = next().answered;
  EXPECT_OK(judge_messages(history));
}

TEST_F(Judges, FollowRenamesAndFindAUidValidityUsedAgain) {
  const auto ask = [&](Name::Kind kind, const char* name, const char* to = "",
                       std::uint32_t uid_validity = 0) {
    history.name_requests.push_back({next(), kind, name, to, false, uid_validity});
    return judge_names(history).has_value();
  };
  ask(Name::Kind::create, "T/x");
  ask(Name::Kind::look_up, "T/x", "", 7);
  ask(Name::Kind::rename, "T", "U");
  EXPECT_TRUE(ask(Name::Kind::look_up, "U/x", "", 7));
  ask(Name::Kind::remove, "U/x");
  EXPECT_TRUE(ask(Name::Kind::create, "U/x"));
  EXPECT_FALSE(ask(Name::Kind::look_up, "U/x", "", 7));
}

TEST(Letters, ComeBackByteForByteOrNotAtAll) {
  Letters letters;
  const std::string text = letters.text(letters.write());
  EXPECT_EQ(letters.identify("Received: x\r\n" + text), 1U);
  EXPECT_THAT(outcome(letters.identify(text + "x")), HasSubstr("has changed"));
  EXPECT_THAT(outcome(letters.identify("Subject: letter 2\r\n")), HasSubstr("nobody sent"));
}

}  // namespace
}  // namespace restante::scenarios
