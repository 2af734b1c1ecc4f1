// What a delivery costs in a running server with the shipped limits.

#include "core/index/commit_protocol.h"
#include "core/mail/pack/packer.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/upload.h"
#include "core/search/indexer.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/harness/cluster.h"
#include "sim/rados.h"
#include "tests/scenarios/large_mailbox.h"
#include "tests/support/simulate.h"

namespace restante::scenarios {
namespace {

using Deliver = std::function<Result<void>()>;

// By copying, which is quick.
Result<void> fill_and_index(mail::Context& context, const mail::AccountId& id, mail::Uid messages) {
  const auto inbox = mail::MailboxRef::inbox_of(id);
  for (mail::Uid count = 0; count < messages / 200; ++count) {
    mail::Upload upload(context, {&inbox, 1});
    upload.write(fmt::format("Subject: old{}\r\n\r\n", count));
    TRY(upload.commit({}, {}).front());
  }
  for (mail::Uid count = messages / 200; count < messages; count *= 2)
    TRY(copy_messages(context, inbox, mail::UidSet::between(1, std::min(count, messages - count)), inbox));
  search::Service service(context, {});
  mail::Account account(context, id);
  while (messages > 0 && !TRY(pack_new_mail(account))) {
  }
  return messages == 0 ? Result<void>() : complete_index(service, account, search::Task::update);
}

void with_running_server(const Setup& setup,
                         const std::function<Result<void>(sim::Host&, const Deliver&)>& body,
                         mail::Uid messages = 0) {
  simulate_seeds(setup.search.indexes ? 1 : 3, [&](sim::Process& self) {
    return Cluster::with(self, setup, nullptr, [&](Cluster& cluster) -> Result<void> {
      TRY(cluster.wait_until_ready());
      TRY(cluster.run_anywhere("user-add", [&](mail::Context& context) -> Result<void> {
        return fill_and_index(context, TRY(mail::Directory(context).add("kim", "hash")).account, messages);
      }));
      const auto client = TRY(LmtpClient::connect(self.ports().network, *cluster.endpoints(0).lmtp));
      int count = 0;
      const Deliver deliver = [&] {
        const std::string letter = fmt::format("Subject: {}\r\n\r\n{:8000}\r\n", ++count, "");
        return client->send(std::vector<std::string>{"kim@example.org"}, letter, LmtpClient::Transfer::data,
                            [](std::size_t, unsigned code) { EXPECT_EQ(code, 250U); });
      };
      TRY(deliver());
      TRY(sleep_for(10s));
      return body(cluster.host_of(0), deliver);
    });
  });
}

Result<std::uint64_t> documents_indexed(sim::Host& host) {
  std::uint64_t documents = 0;
  sim::Process& process = host.start("count", [&](sim::Process& self) {
    return mail::Context::with(self.ports(), self.rados(), {}, [&](mail::Context& context) -> Result<void> {
      index::ObjectStorage storage =
          search::Service(context, {}).storage_of(TRY(mail::Directory(context).find("kim")).account);
      const index::Commit commit = TRY(open_latest(storage)).value_or(index::Commit());
      for (const index::Segment& segment : commit.segments) documents += segment.live();
      return {};
    });
  });
  TRY(process.wait_for_end());
  TRY(process.result().value());
  return documents;
}

TEST(Cost, ADeliveryTakesAtMostSixObjectOperationsWithItsShareOfTheFolds) {
  for (const Backend backend : {Backend::rados, Backend::embedded}) {
    with_running_server({.backend = backend}, [](sim::Host& host, const Deliver& deliver) -> Result<void> {
      const std::uint64_t& operations = host.world().tally().object_operations;
      const std::uint32_t deliveries = 5 * mail::Limits().fold_at;
      std::map<std::uint64_t, std::uint64_t> by_cost;
      const std::uint64_t at_start = operations;
      for (std::uint32_t i = 0; i < deliveries; ++i) {
        const std::uint64_t before = operations;
        TRY(deliver());
        TRY(sleep_for(1s));
        ++by_cost[operations - before];
      }
      EXPECT_LE(operations - at_start, 6 * deliveries);
      // Lookup, announcement, blob, head and record. Five also start a fold, for all the others.
      // Two of those also make a page of the account's history, and the first has to create its object.
      EXPECT_THAT(by_cost, testing::ElementsAre(testing::Pair(5, deliveries - 5), testing::Pair(5 + 5, 3),
                                                testing::Pair(5 + 5 + 4, 1), testing::Pair(5 + 5 + 14, 1)));
      return {};
    });
  }
}

TEST(Cost, ADeliveryTakesAtMostEightObjectOperationsWithItsShareOfIndexingAndPacking) {
  for (const mail::Uid messages : {0U, large_mailbox}) {
    const auto measure = [&](sim::Host& host, const Deliver& deliver) -> Result<void> {
      const std::uint64_t before = host.world().tally().object_operations;
      for (int i = 0; i < 1000; ++i) {
        TRY(deliver());
        TRY(sleep_for(2s));
      }
      const std::uint64_t operations = host.world().tally().object_operations - before;
      EXPECT_LE(operations, 8000U);
      RecordProperty(fmt::format("operations_at_{}", messages), std::to_string(operations));
      EXPECT_GT(TRY(documents_indexed(host)), messages + 1000 - search::Options().batch_changes);
      const std::vector<ObjectId> data =
          host.world().rados().list({.pool = Pool::data, .limit = UINT32_MAX}).objects;
      const auto count = [&](const char* kind) {
        return std::ranges::count_if(data, [&](const ObjectId& it) { return it.name.starts_with(kind); });
      };
      EXPECT_LE(count("blob/"), search::Options().batch_changes);
      EXPECT_LE(count("pack/"), 1000 / 50);
      return {};
    };
    with_running_server({.backend = Backend::rados, .search = {}}, measure, messages);
  }
}

TEST(Cost, ASmallDeliveryTakesOneWriteToTheLogBeforeItsAcknowledgement) {
  with_running_server({}, [](sim::Host& host, const Deliver& deliver) -> Result<void> {
    const std::string& log = TRY(host.file_system().find_file("/mail/log"))->bytes;
    for (int i = 0; i < 100; ++i) {
      const std::uint64_t before = host.log_writes();
      const std::size_t size = log.size();
      TRY(deliver());
      // Now and then the file grows in a large step, which takes two more.
      EXPECT_EQ(host.log_writes() - before, log.size() >= size + std::min(size, 1UZ << 20) ? 3U : 1U)
          << "delivery " << i;
      if (i % 10 == 0) TRY(sleep_for(10s));
    }
    return {};
  });
}

}  // namespace
}  // namespace restante::scenarios
