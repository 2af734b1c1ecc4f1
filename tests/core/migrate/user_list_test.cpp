#include "core/migrate/user_list.h"

#include <gtest/gtest.h>

namespace restante::migrate {
namespace {

std::string names_in(std::string_view file) {
  std::string names;
  const Result<void> parsed = parse_user_list(file, [&](const std::string& name) -> Result<void> {
    names += name + ' ';
    return {};
  });
  return parsed ? names : parsed.error().message;
}

TEST(UserList, IsTheSameHoweverItWasSaved) {
  for (const char* file :
       {"kim@a.org\nlee@b.org", "\xef\xbb\xbfkim@a.org \r\n\r\n# Soon.\r\n\tlee@b.org  # Left.\r\n",
        "kim@a.org\rlee@b.org\r", "Name,Email\n\"Doe, Kim\",\"kim@a.org\"\nLee,lee@b.org\n",
        "sep=;\nemail\nkim@a.org;\nlee@b.org,\n", "Kim Doe <kim@a.org>\n\"Lee\" <lee@b.org>\n",
        "kim@a.org:{PLAIN}a,b@c::\nlee@b.org:x\n"})
    EXPECT_EQ(names_in(file), "kim@a.org lee@b.org ") << file;
  EXPECT_EQ(names_in({"\xff\xfek\0i\0m\0\r\0\n\0", 12}), "kim ");
  EXPECT_EQ(names_in("user\nkim\n"), "user kim ");
}

TEST(UserList, NamesWhatItCannotRead) {
  EXPECT_EQ(names_in("kim@a.org\nlee@a.org, max@a.org"),
            "line 2: it has several names; put one on each line");
  EXPECT_TRUE(names_in("j\xfcrgen@a.org").starts_with("line 1: an account name is UTF-8"));
  EXPECT_EQ(names_in("# Nobody.\n"), "it names no user");
}

}  // namespace
}  // namespace restante::migrate
