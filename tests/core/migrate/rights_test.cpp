#include "core/migrate/rights.h"

#include <gtest/gtest.h>

namespace restante::migrate {
namespace {

// Such as "anyone=lr lee=lrs", with "!" behind each user who has cost anyone a right.
std::string flattened(const std::vector<transfer::Grant>& grants) {
  const FlatAcl acl =
      flatten(grants, "kim", [](const std::string& group) {
        return group == "staff" ? std::set<std::string>{"kim", "lee", "max"} : std::set<std::string>{"max"};
      }).value();
  std::string text = "anyone=" + acl.anyone.text();
  for (const auto& [user, rights] : acl.users) text += ' ' + user + '=' + rights.text();
  for (const std::string& user : acl.restricted) text += ' ' + user + '!';
  return text;
}

TEST(Flatten, GivesMembersTheSumOfTheirGroupsUnlessTheyHaveAnEntry) {
  EXPECT_EQ(flattened({{"$staff", "lr"}, {"$other", "i"}, {"owner", "lra"}}), "anyone= lee=lr max=lri");
  EXPECT_EQ(flattened({{"max", "l"}, {"$staff", "lr"}}), "anyone= lee=lr max=l");
  EXPECT_EQ(flattened({{"max", "lr"}, {"!$other", ""}}), "anyone=");
}

TEST(Flatten, TakesFromAnyoneWhatOneUserMustNotHave) {
  EXPECT_EQ(flattened({{"anyone", "lr"}, {"lee", "lrs"}}), "anyone=lr lee=lrs");
  EXPECT_EQ(flattened({{"anyone", "lr"}, {"lee", ""}}), "anyone= lee!");
  EXPECT_EQ(flattened({{"authenticated", "lr"}, {"anyone", "lrw"}, {"-$other", "r"}}), "anyone=l max=l max!");
}

TEST(Flatten, LetsGlobalEntriesWinAndIgnoresOurOwn) {
  EXPECT_EQ(flattened({{"#lee", "lr"}, {"lee", "lrw"}, {"-lee", "r"}}), "anyone= lee=lr");
  EXPECT_EQ(flattened({{"lee", "lr"}, {"-#lee", "r"}}), "anyone= lee=l");
  EXPECT_EQ(flattened({{"#!$restante-migration", "lra"}, {"#kim", "lra"}}), "anyone=");
}

}  // namespace
}  // namespace restante::migrate
