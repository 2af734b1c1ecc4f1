#include "core/delivery/delivery.h"
#include "core/jobs/submissions/submissions.h"
#include "core/mail/account/scripts.h"
#include "core/mail/account/settings.h"
#include "core/mail/account/tracking.h"
#include "core/mail/sharing/sharing.h"
#include "core/server/maintenance.h"
#include "tests/core/mail/inbox.h"

namespace restante::delivery {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view to_kim = "To: kim@example.org\r\nSubject: hi\r\n\r\nThe text of the letter\r\n";

// A server with a relay that no worker sends to.
struct Filtered {
  static void with(const mail::Limits& limits, const std::function<Result<void>(Filtered&)>& body) {
    mail::Inbox::with(limits, [&](mail::Inbox& kim) {
      auth::Users users(kim.context, {});
      Filtered filtered{kim,
                        {.mail = kim.context, .users = users, .hostname = "mx", .max_message_bytes = 1000}};
      filtered.service.submissions.relay.address = Endpoint{"relay", 25};
      return body(filtered);
    });
  }

  // As another server would.
  Result<void> set_script(const std::string& text) {
    return mail::Context::with(
        kim.context.ports(), kim.context.unchecked_store(), {}, [&](mail::Context& other) {
          mail::Account account(other, kim.ref.account);
          return put_script(
              account,
              {"main",
               R"(require ["fileinto", "vacation", "duplicate", "copy", "body", "editheader", "fcc"];)" +
                   text},
              true);
        });
  }

  Result<void> deliver(const std::string& sender = "ann@example.net", std::string_view text = to_kim) {
    Delivery arriving(service, Origin{sender, "client"});
    TRY(arriving.add_recipient("kim@example.org", "kim@example.org"));
    for (std::size_t at = 0; at < text.size(); at += 7) arriving.write(text.substr(at, 7));
    TRY(arriving.finish().at(0));
    return sleep_for(1s);
  }

  Result<std::string> last_in_inbox() {
    const std::vector<mail::Message> all = TRY(kim.messages());
    return all.empty() ? fail(Errc::not_found, "the INBOX is empty") : kim.read(all.back().blob);
  }

  Result<std::size_t> queued() {
    std::size_t count = 0;
    TRY(jobs::submissions::list(kim.context, kim.ref.account, [&](const auto&) { ++count; }));
    return count;
  }

  Result<void> damage_keys_under(const std::string& prefix) {
    WriteOp write{.object = account_object(kim.ref.account)};
    const ObjectView view = TRY(kim.account.read({}, {{.prefix = prefix}}));
    for (const auto& [key, value] : view.pages.front().entries) write.keys[key] = "rot";
    return without_value(kim.context.unchecked_store().write_one(write));
  }

  mail::Inbox& kim;
  Service service;
};

TEST(Filtering, ACachedScriptCostsNoObjectOperation) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    const mail::MailboxRef work = TRY(create_mailbox(it.kim.account, "Work"));
    const auto cost = [&]() -> Result<std::uint64_t> {
      TRY(it.deliver());
      const std::uint64_t before = it.kim.world.tally().object_operations;
      TRY(it.deliver());
      return it.kim.world.tally().object_operations - before;
    };
    const std::uint64_t plain = TRY(cost());
    TRY(it.set_script(R"(if body :contains "letter" { fileinto "Work"; })"));
    EXPECT_EQ(TRY(cost()), plain);
    EXPECT_EQ(TRY(it.kim.messages_of(work)).size(), 2U);
    return {};
  });
}

// With small chunks, the upload has begun when the script turns up.
TEST(Filtering, ANewScriptCountsAtOnceWhateverTheSize) {
  for (const std::uint32_t chunk_bytes : {20U, 60U, 100U, 1000U}) {
    Filtered::with({.chunk_bytes = chunk_bytes}, [](Filtered& it) -> Result<void> {
      TRY(it.deliver());
      TRY(it.set_script(R"(if body :contains "of the letter" { discard; })"));
      TRY(it.deliver());
      EXPECT_EQ(TRY(it.kim.messages()).size(), 1U);
      TRY(it.set_script("keep;"));
      TRY(it.deliver());
      EXPECT_EQ(TRY(it.kim.messages()).size(), 2U);
      EXPECT_THAT(TRY(it.last_in_inbox()), ::testing::EndsWith(to_kim));
      // The discarded one is in the recovery area.
      EXPECT_EQ(it.kim.data_objects().size(), 3 * TRY(it.kim.messages()).back().blob.chunk_count());
      return {};
    });
  }
}

TEST(Filtering, AFullStoreDefersMailThatAScriptDiscards) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    TRY(it.set_script("discard;"));
    TRY(it.deliver());
    it.kim.world.rados().set_full(true);
    EXPECT_TRUE(failed_with(it.deliver(), Errc::no_space));
    return {};
  });
}

TEST(Filtering, MailThatBouncesSendsNothingAndIsNoDuplicateLater) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    TRY(it.set_script(
        R"(if duplicate :uniqueid "x" { discard; stop; } redirect :copy "a@b.c"; vacation "Away";)"));
    TRY(set_quota(it.kim.account, {1, 0}));
    EXPECT_FAILS(Errc::over_quota, it.deliver());
    EXPECT_EQ(TRY(it.queued()), 0U);
    TRY(set_quota(it.kim.account, {}));
    for (int round = 0; round < 2; ++round) TRY(it.deliver());
    EXPECT_EQ(TRY(it.kim.messages()).size(), 1U);
    EXPECT_EQ(TRY(it.queued()), 2U);
    return {};
  });
}

TEST(Filtering, ASenderGetsOneReplyInEachPeriod) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    TRY(it.set_script(R"(vacation :days 2 "Away";)"));
    for (const char* sender : {"ann@example.net", "ANN@example.net", "bob@example.net"})
      TRY(it.deliver(sender));
    TRY(sleep_for(47h));
    TRY(it.deliver());
    EXPECT_EQ(TRY(it.queued()), 2U);
    TRY(sleep_for(2h));
    TRY(it.deliver());
    EXPECT_EQ(TRY(it.queued()), 3U);
    return {};
  });
}

TEST(Filtering, ARedirectThatCannotGoKeepsTheMailAndSaysWhy) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    it.service.filtering = std::make_shared<FilterOptions>(FilterOptions{.redirects_per_day = 1});
    TRY(it.set_script(R"(redirect "a@b.c";)"));
    TRY(it.deliver());
    EXPECT_TRUE(TRY(it.kim.messages()).empty());
    TRY(it.deliver());
    EXPECT_THAT(TRY(it.last_in_inbox()), HasSubstr("limit of 1 for a day"));
    TRY(sleep_for(24h));
    TRY(it.deliver("ann@example.net", "Subject: a\rb\r\n\r\n"));
    EXPECT_THAT(TRY(it.last_in_inbox()), HasSubstr("lone CR"));
    it.service.submissions.relay.address.reset();
    TRY(it.deliver());
    EXPECT_THAT(TRY(it.last_in_inbox()), HasSubstr("no relay"));
    EXPECT_EQ(TRY(it.queued()), 1U);
    return {};
  });
}

TEST(Filtering, AnothersMailboxTakesMailOnlyWithTheRightAndTheRoom) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    mail::Account lee(it.kim.context, TRY(it.service.users.add("lee", "hash")).account);
    const mail::MailboxRef team = TRY(create_mailbox(lee, "Team"));
    TRY(it.set_script(R"(fileinto "#shared/lee/Team";)"));
    TRY(it.deliver());
    EXPECT_THAT(TRY(it.last_in_inbox()), HasSubstr("there is no mailbox"));
    TRY(set_rights(lee, team.id, it.kim.ref.account, TRY(mail::Rights::parse("p"))));
    TRY(it.deliver());
    TRY(set_quota(lee, {1, 0}));
    TRY(it.deliver());
    EXPECT_THAT(TRY(it.last_in_inbox()), HasSubstr("a shared mailbox is full"));
    EXPECT_EQ(TRY(it.kim.messages_of(team)).size(), 1U);

    TRY(it.set_script(R"(keep; fileinto "#shared/lee/Team";)"));
    TRY(set_quota(lee, {}));
    TRY(lee.update([&](mail::AccountEdit& edit) -> Result<void> {
      edit.header.lock = {1, it.kim.context.now(), 1h};
      return {};
    }));
    TRY(it.deliver());
    EXPECT_EQ(TRY(it.kim.messages()).size(), 3U);
    return {};
  });
}

TEST(Filtering, MailThatHasACopyDoesNotBounce) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    const mail::MailboxRef work = TRY(create_mailbox(it.kim.account, "Work"));
    TRY(it.set_script(R"(fileinto "Work"; addheader "X" "1"; keep;)"));
    TRY(set_quota(it.kim.account, {0, 1}));
    TRY(it.deliver());
    EXPECT_EQ(TRY(it.kim.messages_of(work)).size(), 1U);
    EXPECT_EQ(TRY(it.kim.messages()).size(), 1U);
    EXPECT_FAILS(Errc::over_quota, it.deliver());
    return {};
  });
}

TEST(Filtering, ADamagedMailboxCostsNoOtherItsCopy) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    mail::MailboxRef bad;  // Made elsewhere, so that its head is in no cache here.
    TRY(mail::Context::with(it.kim.context.ports(), it.kim.context.unchecked_store(), {},
                            [&](mail::Context& other) -> Result<void> {
                              mail::Account account(other, it.kim.ref.account);
                              bad = TRY(create_mailbox(account, "Bad"));
                              return {};
                            }));
    const mail::MailboxRef good = TRY(create_mailbox(it.kim.account, "Good"));
    TRY(it.set_script(R"(fileinto "Bad"; fileinto "Good";)"));
    WriteOp write{.object = head_object(bad)};
    write.keys[mail::account_key::header] = "rot";
    TRY(it.kim.context.unchecked_store().write_one(write));
    TRY(it.deliver());
    EXPECT_EQ(TRY(it.kim.messages_of(good)).size(), 1U);
    EXPECT_THAT(TRY(it.last_in_inbox()), HasSubstr("is damaged"));
    return {};
  });
}

TEST(Filtering, MailThatArrivesTogetherGetsOneReplyWithOneCopyAndOneCharge) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    it.service.filtering = std::make_shared<FilterOptions>(FilterOptions{.replies_per_day = 5});
    const mail::MailboxRef sent = TRY(create_mailbox(it.kim.account, "Sent"));
    TRY(it.set_script(R"(vacation :fcc "Sent" "Away";)"));
    TRY(for_each_index(5, 5, [&](std::size_t) { return it.deliver(); }));
    EXPECT_EQ(TRY(it.kim.messages_of(sent)).size(), 1U);
    TRY(it.deliver("bob@example.net"));
    EXPECT_EQ(TRY(it.queued()), 2U);
    return {};
  });
}

TEST(Filtering, ADamagedScriptPutsMailOffUntilARepairAndDamagedTrackingLosesNone) {
  Filtered::with({}, [](Filtered& it) -> Result<void> {
    TRY(it.set_script(R"(if duplicate :uniqueid "x" { discard; } vacation "Away";)"));
    TRY(it.deliver());
    TRY(it.damage_keys_under("tr/"));
    TRY(it.deliver());
    EXPECT_EQ(TRY(it.kim.messages()).size(), 2U);
    EXPECT_EQ(TRY(it.queued()), 1U);

    TRY(it.set_script("discard;"));
    TRY(it.damage_keys_under(mail::account_key::scripts));
    EXPECT_FAILS(Errc::corrupt, it.deliver());
    repair::Report report(true, [](const repair::Finding&) {});
    TRY(server::maintain(it.kim.context, {}, report));
    EXPECT_TRUE(TRY(it.kim.account.read_header()).has_lost_settings);
    TRY(it.deliver());
    EXPECT_THAT(TRY(it.last_in_inbox()), HasSubstr("damage has taken the script"));
    return {};
  });
}

}  // namespace
}  // namespace restante::delivery
