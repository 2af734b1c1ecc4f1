#include "core/auth/users.h"
#include "core/mail/account/domains.h"
#include "core/repair/purge.h"
#include "tests/core/mail/inbox.h"

namespace restante::mail {
namespace {

TEST(Directory, RoutesAnAddressToItsAccountOrElseItsLocalPart) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Directory directory(inbox.context);
    TRY(directory.add("Kim@North.example", "hash"));
    TRY(directory.add("Jörg", "hash"));
    auth::Users users(inbox.context, {});
    const auto account_for = [&](std::string_view address) {
      const Result<User> user = users.find_recipient(address);
      return user ? user->name : std::string(name_of(user.error().code));
    };
    EXPECT_EQ(account_for("KIM+lists+more@north.EXAMPLE"), "kim@north.example");
    EXPECT_EQ(account_for("kim+x@south.example"), "kim");
    EXPECT_EQ(account_for("kim"), "kim");
    EXPECT_EQ(account_for("JO\u0308RG@south.example"), "jörg");
    for (const char* unknown : {"lee@north.example", "", "+kim@x", "kim@north.example@x", "k im", "\xff"}) {
      EXPECT_EQ(account_for(unknown), name_of(Errc::not_found)) << unknown;
    }
    return {};
  });
}

TEST(Directory, ABareNameStandsInOnlyForADomainWithoutAccounts) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Directory directory(inbox.context);
    auth::Users users(inbox.context, {.master_users = {"admin"}});
    for (const char* name : {"info", "admin"}) TRY(directory.add(name, "hash"));
    EXPECT_OK(users.find_recipient("admin"));
    EXPECT_FAILS(Errc::not_found, users.find_recipient("admin@south.example"));
    EXPECT_OK(users.find_recipient("info@north.example"));
    for (const char* name : {"kim@north.example", "lee@north.example"}) TRY(directory.add(name, "hash"));
    for (const char* name : {"kim@north.example", "lee@north.example"}) {
      EXPECT_FAILS(Errc::not_found, users.find_recipient("info+x@NORTH.example"));
      EXPECT_OK(users.find_recipient("info@south.example"));
      TRY(repair::purge_user(inbox.context, {}, name));
    }
    EXPECT_OK(users.find_recipient("info@north.example"));
    return {};
  });
}

TEST(Directory, AnUnfinishedAddBouncesNoMailOfBareNames) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(Directory(inbox.context)
            .replace_entry("lee@north.example", {},
                           {.account = AccountId::draw(inbox.context.ports().random),
                            .state = NameRecord::State::creating}));
    auth::Users users(inbox.context, {});
    EXPECT_FAILS(Errc::unavailable, users.find_recipient("kim@north.example"));
    TRY(repair::purge_user(inbox.context, {}, "lee@north.example"));
    EXPECT_OK(users.find_recipient("kim@north.example"));
    return {};
  });
}

// As in a store of 0.1.0, or after damage.
TEST(Directory, FindsTheAccountsOfADomainThatWasNeverEntered) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(Directory(inbox.context)
            .replace_entry("kim@north.example", {}, {.state = NameRecord::State::active}));
    EXPECT_EQ(has_accounts(inbox.context, "north.example"), true);
    EXPECT_EQ(has_accounts(inbox.context, "south.example"), false);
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
    EXPECT_FAILS(Errc::unavailable, auth::Users(inbox.context, {}).find_recipient("kim@north.example"));
    return {};
  });
}

}  // namespace
}  // namespace restante::mail
