#include "core/delivery/delivery.h"

#include "tests/core/mail/inbox.h"

namespace restante::delivery {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

constexpr std::string_view letter = "Subject: hi\r\n\r\n";

void with_service(const std::function<Result<void>(mail::Inbox&, const Service&)>& body) {
  mail::Inbox::with({}, [&](mail::Inbox& kim) {
    auth::Users users(kim.context, {});
    return body(kim, {kim.context, users, "mx", letter.size()});
  });
}

TEST(Delivery, AnAccountThatIsNamedTwiceGetsOneCopyAndTwoAnswers) {
  with_service([](mail::Inbox& kim, const Service& service) -> Result<void> {
    Delivery arriving(service, Origin{"lee@example.org", "client"});
    for (const char* address : {"kim", "kim+list@example.org"}) TRY(arriving.add_recipient(address, address));
    EXPECT_FAILS(Errc::not_found, arriving.add_recipient("max", "max"));
    arriving.write(letter);
    const std::vector<Result<void>> answers = arriving.finish();
    EXPECT_THAT(answers, SizeIs(2));
    for (const Result<void>& answer : answers) EXPECT_OK(answer);
    const std::vector<mail::Message> stored = TRY(kim.messages());
    EXPECT_THAT(stored, SizeIs(1));
    EXPECT_THAT(TRY(kim.read(stored.at(0).blob)),
                ::testing::StartsWith("Return-Path: <lee@example.org>\r\nDelivered-To: kim\r\nReceived:"));
    return {};
  });
}

// With tiny chunks, the fields that differ span several.
TEST(Delivery, EachCopyNamesItsOwnRecipientAndNoOther) {
  mail::Inbox::with({.chunk_bytes = 20}, [](mail::Inbox& kim) -> Result<void> {
    auth::Users users(kim.context, {});
    const Service service{kim.context, users, "mx", 1000};
    const std::array<std::string, 2> addresses{"kim", "lee+a-long-detail"};
    TRY(users.add("lee", "hash"));
    Delivery arriving(service, Origin{"", "client"});
    for (const std::string& address : addresses) TRY(arriving.add_recipient(address, address));
    arriving.write(letter);
    for (const Result<void>& answer : arriving.finish()) TRY(answer);
    for (const std::string& address : addresses) {
      const mail::AccountId id = TRY(users.find_recipient(address)).account;
      mail::Inbox own{kim.world, kim.context, mail::MailboxRef::inbox_of(id), {kim.context, id}};
      const std::string stored = TRY(own.read(TRY(own.messages()).at(0).blob));
      EXPECT_THAT(stored,
                  ::testing::StartsWith("Return-Path: <>\r\nDelivered-To: " + address + "\r\nReceived:"));
      EXPECT_THAT(stored, ::testing::EndsWith(letter));
      EXPECT_NE(stored.contains("kim"), stored.contains("lee"));
    }
    return {};
  });
}

TEST(Delivery, MailForAMissingMailboxGoesToInboxAsItCame) {
  with_service([](mail::Inbox& kim, const Service& service) -> Result<void> {
    const mail::MailboxRef lists = TRY(create_mailbox(kim.account, "Lists"));
    Delivery arriving(service, std::nullopt);
    TRY(arriving.add_recipient("kim", "kim"));
    EXPECT_THAT(TRY(arriving.file_into({"Lists", "Nowhere", "inbox"})), ElementsAre("Nowhere"));
    arriving.write(letter);
    TRY(arriving.finish().at(0));
    EXPECT_THAT(TRY(kim.messages_of(lists)), SizeIs(1));
    EXPECT_THAT(TRY(kim.messages()), SizeIs(1));
    EXPECT_EQ(TRY(kim.read(TRY(kim.messages()).at(0).blob)), letter);
    return {};
  });
}

TEST(Delivery, OneByteTooManyStoresNothing) {
  with_service([](mail::Inbox& kim, const Service& service) -> Result<void> {
    Delivery arriving(service, std::nullopt);
    TRY(arriving.add_recipient("kim", "kim"));
    arriving.write(letter);
    arriving.write("x");
    EXPECT_FAILS(Errc::too_large, arriving.finish().at(0));
    EXPECT_THAT(TRY(kim.messages()), SizeIs(0));
    return {};
  });
}

}  // namespace
}  // namespace restante::delivery
