#include "core/jobs/learning/claims.h"
#include "core/jobs/submissions/submission_list.h"
#include "tests/core/mail/inbox.h"

namespace restante::jobs {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

const mail::Blob copy{
    {{'0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b', 'c', 'd', 'e', 'f'}}, 7, 5, 3};

Result<KeyValues> keys_under(mail::Account& account, const std::string& prefix) {
  return TRY(account.read({}, {{.prefix = prefix}})).pages.front().entries;
}

TEST(CopyList, TheSubmissionListKeepsItsStoredFormAndItsCount) {
  mail::Inbox::with({}, [](mail::Inbox& it) -> Result<void> {
    TRY(submissions::add_to_list(it.account, copy, 1));
    TRY(submissions::add_to_list(it.account, copy, 1));
    EXPECT_FAILS(Errc::over_quota, submissions::add_to_list(it.account, {}, 1));
    EXPECT_THAT(TRY(keys_under(it.account, "held")),
                ElementsAre(Pair("held", "\1\1"),
                            Pair("held/" + copy.id.hex(), std::string("\0020123456789abcdef\7\5\3") + '\0')));
    TRY(submissions::remove_from_list(it.account, copy));
    TRY(submissions::remove_from_list(it.account, copy));
    EXPECT_THAT(TRY(keys_under(it.account, "held")), IsEmpty());
    return {};
  });
}

TEST(CopyList, TheClaimsOfLearningKeepTheirStoredForm) {
  mail::Inbox::with({}, [](mail::Inbox& it) -> Result<void> {
    learning::Claims claims(it.context, it.account.id());
    const std::vector<learning::Claim> one{{.copy = copy, .held_until = WallTime(Duration(2))}};
    TRY(claims.add(one, 1));
    TRY(claims.confirm(one));
    EXPECT_FAILS(Errc::too_large, claims.add(std::vector<learning::Claim>(1), 1));
    EXPECT_THAT(TRY(keys_under(it.account, "learning")),
                ElementsAre(Pair("learning", "\1\1"),
                            Pair("learning/" + copy.id.hex(), "\0010123456789abcdef\7\5\3\4\1")));
    return {};
  });
}

}  // namespace
}  // namespace restante::jobs
