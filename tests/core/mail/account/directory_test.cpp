#include "tests/core/mail/inbox.h"

namespace restante::mail {
namespace {

TEST(Directory, RoutesAnAddressToItsAccountOrElseItsLocalPart) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Directory directory(inbox.context);
    TRY(directory.add("Kim@North.example", "hash"));
    TRY(directory.add("Jörg", "hash"));
    const auto account_for = [&](std::string_view address) {
      const Result<User> user = directory.find_recipient(address);
      return user ? user->name : std::string(name_of(user.error().code));
    };
    EXPECT_EQ(account_for("KIM+lists+more@north.EXAMPLE"), "kim@north.example");
    EXPECT_EQ(account_for("kim+x@south.example"), "kim");
    EXPECT_EQ(account_for("kim"), "kim");
    EXPECT_EQ(account_for("JO\u0308RG@north.example"), "jörg");
    for (const char* unknown : {"lee@north.example", "", "+kim@x", "kim@north.example@x", "k im", "\xff"}) {
      EXPECT_EQ(account_for(unknown), name_of(Errc::not_found)) << unknown;
    }
    return {};
  });
}

TEST(Directory, RefusesTakenAndImpossibleNames) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Directory directory(inbox.context);
    EXPECT_FAILS(Errc::exists, directory.add("KIM", "other"));
    EXPECT_EQ(TRY(directory.find("kim")).password_hash, "hash");
    for (const char* bad : {"", "a b", "a\n", "a+b", "@x", "a@", "a@b@c", "\xff"}) {
      EXPECT_FAILS(Errc::invalid, directory.add(bad, "hash")) << bad;
    }
    return {};
  });
}

TEST(Directory, AnOutageIsNoUnknownUser) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    inbox.world.odds().rados_timeout = 1;
    EXPECT_FAILS(Errc::unavailable, Directory(inbox.context).find_recipient("kim@north.example"));
    return {};
  });
}

}  // namespace
}  // namespace restante::mail
