// What only virtual time can show of IMAP sessions.

#include "core/mail/account/directory.h"
#include "core/mail/account/kicks.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "core/mail/sharing/sharing.h"
#include "scenarios/clients/imap_client.h"
#include "scenarios/harness/cluster.h"
#include "tests/support/simulate.h"

namespace restante::scenarios {
namespace {

// Two servers on RADOS, and the user kim.
struct Sessions {
  static void with(const std::function<Result<void>(Sessions&)>& body, const mail::Limits& limits = {}) {
    simulate_seeds(3, [&](sim::Process& self) {
      return Cluster::with(self, {.backend = Backend::rados, .servers = 2, .limits = limits}, nullptr,
                           [&](Cluster& cluster) {
                             Sessions sessions{self, cluster};
                             const Result<void> ready = sessions.set_up();
                             return ready ? body(sessions) : ready;
                           });
    });
  }

  Result<void> set_up() {
    TRY(cluster.wait_until_ready());
    return cluster.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      account = TRY(mail::Directory(context).add("kim", "{PLAIN}secret")).account;
      return {};
    });
  }

  Result<std::unique_ptr<ImapClient>> log_in(std::size_t server, const char* password = "secret") {
    return ImapClient::connect(self.ports().network, *cluster.endpoints(server).imap, "kim", password);
  }

  Result<std::unique_ptr<wire::Connection>> idle(const std::string& mailbox = "INBOX") {
    auto idler = std::make_unique<wire::Connection>(
        TRY(self.ports().network.connect(*cluster.endpoints(0).imap, never)), 10min);
    TRY(idler->send("a LOGIN kim secret\r\na SELECT " + mailbox + "\r\na IDLE\r\n"));
    TRY(time_until(*idler, "+ "));
    TRY(sleep_for(5s));
    return idler;
  }

  Result<Duration> time_until(wire::Connection& idler, std::string_view beginning) {
    const Duration began = self.world().elapsed();
    for (std::string line; !line.starts_with(beginning);) line = TRY(idler.input().line(1000));
    return self.world().elapsed() - began;
  }

  sim::Process& self;
  Cluster& cluster;
  mail::AccountId account;
};

TEST(Idle, TellsOfAnotherServersMailAtOnce) {
  Sessions::with([](Sessions& it) -> Result<void> {
    const auto idler = TRY(it.idle());
    TRY(TRY(it.log_in(1))->append("INBOX", "x"));
    EXPECT_LT(TRY(it.time_until(*idler, "* 1 EXISTS")), 1s);
    return {};
  });
}

TEST(Idle, OutlastsAnOutageAndTellsWithinAPollOfMailThatNobodyAnnounced) {
  Sessions::with([](Sessions& it) -> Result<void> {
    const auto idler = TRY(it.idle());
    it.self.world().odds().rados_timeout = 1;
    EXPECT_FAILS(Errc::unavailable, it.log_in(0));
    TRY(sleep_for(5min));
    it.self.world().odds().rados_timeout = 0;
    TRY(TRY(it.log_in(1))->append("INBOX", "x"));
    it.cluster.host_of(1).power_cut();
    EXPECT_LE(TRY(it.time_until(*idler, "* 1 EXISTS")), mail::Limits().poll + 1s);
    return {};
  });
}

TEST(Idle, EndsWhenTheAccountIsLocked) {
  Sessions::with([](Sessions& it) -> Result<void> {
    const auto idler = TRY(it.idle());
    TRY(it.cluster.run_anywhere("lock", [&](mail::Context& context) {
      mail::Account account(context, it.account);
      return lock_account(account, 1h);
    }));
    EXPECT_LT(TRY(it.time_until(*idler, "* BYE [UNAVAILABLE]")), 1s);
    EXPECT_FAILS(Errc::unavailable, it.log_in(1));
    return {};
  });
}

TEST(Idle, EndsAtOnceWhenItsMailboxIsDeleted) {
  Sessions::with([](Sessions& it) -> Result<void> {
    const auto client = TRY(it.log_in(1));
    for (int round = 0; round < 20; ++round) {
      TRY(client->run("CREATE A"));
      const auto idler = TRY(it.idle("A"));
      it.self.world().odds().rados_stall = 8;  // So the wake-up can overtake the last steps of the deletion.
      TRY(client->run("DELETE A"));
      it.self.world().odds().rados_stall = 0;
      EXPECT_LT(TRY(it.time_until(*idler, "* BYE")), mail::Limits().poll / 3);
    }
    return {};
  });
}

TEST(Delivery, ToALockedMailboxGoesToInbox) {
  Sessions::with([](Sessions& it) -> Result<void> {
    mail::MailboxRef locked;
    TRY(it.cluster.run_anywhere("lock", [&](mail::Context& context) -> Result<void> {
      mail::Account account(context, it.account);
      locked = TRY(create_mailbox(account, "A"));
      EXPECT_EQ(TRY(find_delivery_target(account, "A")), locked);
      return lock_mailbox(account, locked.id, 1h);
    }));
    return it.cluster.run_anywhere("deliver", [&](mail::Context& context) -> Result<void> {
      mail::Account account(context, it.account);
      EXPECT_EQ(TRY(find_delivery_target(account, "A")), mail::MailboxRef::inbox_of(it.account));
      return {};
    });
  });
}

TEST(SeenMarks, GetTheirModSeqWhenAFailedStoreIsRepeated) {
  Sessions::with([](Sessions& it) -> Result<void> {
    const auto client = TRY(it.log_in(0));
    mail::MailboxRef news;
    TRY(it.cluster.run_anywhere("create", [&](mail::Context& context) -> Result<void> {
      mail::Account folders = TRY(open_public_account(context));
      news = TRY(create_mailbox(folders, "news", {.acl = {{mail::anyone, mail::Rights::all()}}}));
      return {};
    }));
    TRY(client->append("#public/news", "x"));
    TRY(client->select("#public/news"));
    TRY(it.cluster.run_anywhere("lock", [&](mail::Context& context) {
      mail::Account folders(context, mail::public_account);
      return lock_mailbox(folders, news.id, 1min);
    }));
    const auto status = [&]() -> Result<std::string> {
      return TRY(TRY(it.log_in(1))->execute("STATUS #public/news (HIGHESTMODSEQ)")).front().text;
    };
    const std::string before = TRY(status());
    EXPECT_FALSE(client->run("STORE 1 +FLAGS \\Seen"));
    TRY(sleep_for(2min));
    TRY(client->run("STORE 1 +FLAGS \\Seen"));
    EXPECT_NE(TRY(status()), before);
    return {};
  });
}

TEST(Throttle, LetsFewGuessesThroughHoweverManyComeAtOnceAndThenForgets) {
  Sessions::with([](Sessions& it) -> Result<void> {
    int answered = 0;
    in_parallel(100,
                [&](std::size_t) { answered += failed_with(it.log_in(0, "wrong"), Errc::denied) ? 1 : 0; });
    EXPECT_THAT(answered, testing::AllOf(testing::Ge(3), testing::Le(10)));
    TRY(sleep_for(20min));
    const Duration began = it.self.world().elapsed();
    TRY(it.log_in(0));
    EXPECT_LT(it.self.world().elapsed() - began, 1s);
    return {};
  });
}

TEST(Throttle, CountsAcrossServersAndForgivesAcrossThem) {
  Sessions::with([](Sessions& it) -> Result<void> {
    const auto time_of_login = [&](std::size_t server) -> Result<Duration> {
      TRY(sleep_for(20s));
      const Duration began = it.self.world().elapsed();
      TRY(it.log_in(server));
      return it.self.world().elapsed() - began;
    };
    for (int guess = 0; guess < 4; ++guess) EXPECT_FAILS(Errc::denied, it.log_in(0, "wrong"));
    EXPECT_GE(TRY(time_of_login(1)), 2s);
    EXPECT_LT(TRY(time_of_login(0)), 1s);
    return {};
  });
}

TEST(Lmtp, DefersAClientOutsideItsNetworks) {
  simulate([](sim::Process& self) {
    const server::Config config{.listen = {.lmtp = Endpoint{self.host().name(), 24}}};
    return server::serve(
        config, self.ports(), self.rados(), [&](const server::Endpoints& bound) -> Result<void> {
          wire::Connection mta(TRY(self.ports().network.connect(bound.lmtp.value(), never)), 1min);
          EXPECT_THAT(TRY(mta.input().line(1000)), testing::StartsWith("421 "));
          EXPECT_FAILS(Errc::closed, mta.input().line(1000));
          return {};
        });
  });
}

// Each of these would take lee a second or more, and change kim's messages or copy them. A STORE of a whole
// shard would be a single write.
Result<void> cut_short(Sessions& it, const std::string& command, bool by_kick) {
  constexpr std::size_t count = 1000;
  TRY(it.cluster.run_anywhere("user-add", [](mail::Context& context) {
    return without_value(mail::Directory(context).add("lee", "{PLAIN}secret"));
  }));
  const auto owner = TRY(it.log_in(1));
  std::string append = "APPEND INBOX";
  for (std::size_t i = 0; i < count; ++i) append += " (\\Deleted) {1+}\r\nx";
  TRY(owner->run(append));
  TRY(owner->run("SETACL INBOX lee lrswite"));
  TRY(sleep_for(1min));  // For the fold, after which each message takes a read.
  const auto guest =
      TRY(ImapClient::connect(it.self.ports().network, *it.cluster.endpoints(0).imap, "lee", "secret"));
  TRY(guest->select("#shared/kim/INBOX"));
  const auto kick = [](mail::Context& context) -> Result<void> {
    mail::Account account(context, TRY(mail::Directory(context).find("lee")).account);
    return kick_sessions(account);
  };
  in_parallel(2, [&](std::size_t i) {
    EXPECT_TRUE(i != 0 || !guest->run(command)) << command;
    if (i == 0 || !sleep_for(50ms)) return;
    EXPECT_OK(by_kick ? it.cluster.run_anywhere("kick", kick) : owner->run("DELETEACL INBOX lee"));
  });
  TRY(sleep_for(1min));
  const auto again =
      TRY(ImapClient::connect(it.self.ports().network, *it.cluster.endpoints(0).imap, "lee", "secret"));
  EXPECT_LT(TRY(TRY(again->execute("STATUS INBOX (MESSAGES)")).front().number_after("MESSAGES ")), count / 2);
  EXPECT_GT(TRY(TRY(owner->execute("STATUS INBOX (UNSEEN)")).front().number_after("UNSEEN ")), count / 2);
  return {};
}

TEST(ALongCommand, StopsAtARevocationAndAtAKick) {
  for (const std::string command :
       {"COPY 1:* INBOX", "MOVE 1:* INBOX", "EXPUNGE", "STORE 2:* +FLAGS.SILENT (\\Seen)", "SEARCH BODY y"}) {
    for (const bool by_kick : {false, true})
      Sessions::with([&](Sessions& it) { return cut_short(it, command, by_kick); }, {.batch_messages = 1});
  }
}

}  // namespace
}  // namespace restante::scenarios
