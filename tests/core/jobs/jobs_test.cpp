#include "core/access/catalog.h"
#include "core/jobs/runner.h"
#include "core/mail/account/registry.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/upload.h"
#include "core/server/maintenance.h"
#include "core/server/server.h"
#include "tests/scenarios/large_mailbox.h"
#include "tests/support/simulate.h"

namespace restante::jobs {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class CountingStore final : public ObjectStore {
 public:
  explicit CountingStore(ObjectStore& store) : store_(store) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override {
    writes += ops.size();
    return store_.write(ops);
  }
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override {
    reads += ops.size();
    return store_.read(ops);
  }
  Result<Listing> list(const ListOp& op) override {
    ++listings;
    return store_.list(op);
  }
  Result<void> sync(Site site) override { return store_.sync(site); }
  Result<void> lock(const LockOp& op) override { return store_.lock(op); }
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override { return store_.watch(object); }
  Result<void> notify(const ObjectId& object) override { return store_.notify(object); }

  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint64_t listings = 0;

 private:
  ObjectStore& store_;
};

struct Office {
  Result<Job> run(const Request& request) {
    return see_through(job_store, server::job_contexts(context, config, true),
                       TRY(job_store.post(request, true)).id, [](const Job&) {});
  }
  Result<void> beside_runners(std::size_t count, const std::function<Result<void>()>& body) {
    return with_tasks([&](TaskGroup& runners) {
      for (std::size_t i = 0; i < count; ++i)
        runners.spawn(
            [&] { run_jobs(context, job_store.options(), server::job_contexts(context, config, true)); });
      return body();
    });
  }
  Result<std::vector<Job>> all() {
    std::vector<Job> found;
    TRY(job_store.for_each("", std::nullopt, [&](const std::string&, const Job& job) -> Result<void> {
      found.push_back(job);
      return {};
    }));
    return found;
  }
  Result<mail::Account> add(const std::string& name) {
    return mail::Account(context, TRY(mail::Directory(context).add(name, "hash")).account);
  }

  CountingStore& store;
  mail::Context& context;
  JobStore job_store;
  server::Config config;
};

void in_office(const Options& options, const std::function<Result<void>(Office&)>& body) {
  simulate([&](sim::Process& self) {
    CountingStore store(self.rados());
    return mail::Context::with(self.ports(), store, {}, [&](mail::Context& context) {
      Office office{store, context, {context, options}};
      return body(office);
    });
  });
}

TEST(Jobs, AnAgeCountsFromWhenTheMailEnteredItsMailbox) {
  in_office({}, [](Office& it) -> Result<void> {
    mail::Account kim = TRY(it.add("kim"));
    const auto inbox = mail::MailboxRef::inbox_of(kim.id());
    const mail::MailboxRef trash = TRY(create_mailbox(kim, "Trash"));
    const auto store_old_mail = [&](const mail::MailboxRef& into) {
      mail::Upload upload(it.context, {&into, 1});
      upload.write("Subject: old\r\n\r\n");
      return upload.commit({}, {}).front();
    };
    const auto expunged = [&]() -> Result<std::string> {
      const Job job =
          TRY(it.run({.kind = Kind::expunge, .user = "kim", .mailbox = "Trash", .older_than = 24h}));
      return job.plan.targets.empty() ? "" : job.plan.targets.front().uids.text();
    };
    for (const mail::MailboxRef& into : {inbox, inbox, trash}) TRY(store_old_mail(into));
    TRY(sleep_for(25h));
    TRY(move_messages(it.context, inbox, {1}, trash));
    TRY(copy_messages(it.context, inbox, {2}, trash));
    TRY(store_old_mail(trash));
    EXPECT_EQ(TRY(expunged()), "1");
    TRY(sleep_for(23h));
    EXPECT_EQ(TRY(expunged()), "");
    TRY(sleep_for(2h));
    EXPECT_EQ(TRY(expunged()), "2:4");
    return {};
  });
}

TEST(Jobs, ANightlyBatchReadsEachIdleAccountOnce) {
  constexpr std::uint64_t accounts = large_mailbox >= 100'000 ? 100'000 : 2000;
  in_office({}, [&](Office& it) -> Result<void> {
    for (std::uint64_t i = 0; i < accounts; ++i) {
      // As a scrub leaves them, which is quicker than one.
      TRY(TRY(it.add(fmt::format("user{}", i))).update([&](mail::AccountEdit& edit) -> Result<void> {
        edit.header.scrubbed = it.context.now();
        edit.header.scrubbed_at_log = edit.header.log_next;
        return {};
      }));
    }
    it.store.reads = it.store.writes = it.store.listings = 0;
    const Job job = TRY(it.run({.repairs = true, .skips_idle = true}));
    EXPECT_EQ(job.checkpoint.accounts, accounts);
    EXPECT_EQ(job.checkpoint.skipped, accounts);
    EXPECT_LE(it.store.reads, accounts * 3 / 2);
    EXPECT_LE(it.store.writes, accounts / 32);
    EXPECT_EQ(it.store.listings, 0);
    return {};
  });
}

TEST(Jobs, ServersScrubAndApplyRetentionOnceADayWithNoListingAndForgetOldJobs) {
  in_office({.poll = 20min}, [](Office& it) -> Result<void> {
    TRY(it.add("kim"));
    it.store.listings = 0;  // It takes some to tell a new store from a lost one.
    const std::string plan = TRY(it.job_store.post({.user = "kim"}, false)).id;
    return it.beside_runners(3, [&]() -> Result<void> {
      TRY(sleep_for(4h));
      EXPECT_FAILS(Errc::conflict, it.job_store.apply(plan));
      TRY(sleep_for(24h * 9));
      const std::vector<Job> kept = TRY(it.all());
      EXPECT_EQ(kept.size(), 14);
      EXPECT_EQ(
          std::ranges::count(kept, Kind::retention, [](const Job& job) { return job.plan.request.kind; }), 7);
      for (const Job& job : kept) EXPECT_EQ(job.state, State::done);
      EXPECT_GE(std::ranges::count(kept, 1, [](const Job& job) { return job.checkpoint.skipped; }), 6);
      EXPECT_EQ(it.store.listings, 0);
      return {};
    });
  });
}

TEST(Jobs, ARunnerWakesAtOnceAndHeedsACancel) {
  in_office({.scrub_interval = 0s, .retention_interval = 0s, .accounts_per_checkpoint = 1},
            [](Office& it) -> Result<void> {
              for (int i = 0; i < 100; ++i) TRY(it.add(fmt::format("user{}", i)));
              return it.beside_runners(1, [&]() -> Result<void> {
                TRY(sleep_for(5s));
                const std::string id = TRY(it.job_store.post({}, true)).id;
                TRY(sleep_for(100ms));
                EXPECT_EQ(TRY(it.job_store.cancel(id)).state, State::running);
                TRY(sleep_for(1s));
                const Job job = TRY(it.job_store.find(id));
                EXPECT_EQ(job.state, State::cancelled);
                EXPECT_LT(job.checkpoint.accounts, 100);
                return {};
              });
            });
}

TEST(Jobs, TheQueueAndTheListAreRebuiltFromTheRecords) {
  in_office({.scrub_interval = 0s, .retention_interval = 0s}, [](Office& it) -> Result<void> {
    const std::string id = TRY(it.job_store.post({}, true)).id;
    for (const ObjectId& object : TRY(it.store.list({.space = admin_space})).objects) {
      if (object.name.starts_with("due.") || object.name.starts_with("ix.job/"))
        TRY(it.store.write_one({.object = object, .remove = true}));
    }
    return it.beside_runners(1, [&]() -> Result<void> {
      TRY(sleep_for(1h));
      EXPECT_EQ(TRY(it.job_store.find(id)).state, State::queued);
      EXPECT_EQ(TRY(it.all()).size(), 0);
      const ObjectId empty = it.job_store.lease_of(JobStore::id_for("never written"));
      TRY(it.store.write_one({.object = empty}));
      EXPECT_EQ(it.job_store.rebuild(), 1);
      EXPECT_FAILS(Errc::not_found, it.store.read_one({.object = empty}));
      TRY(sleep_for(1s));
      EXPECT_EQ(TRY(it.all()).at(0).state, State::done);
      return {};
    });
  });
}

TEST(Jobs, ARecordThatLandsLateStillRuns) {
  in_office({.scrub_interval = 0s, .retention_interval = 0s}, [](Office& it) -> Result<void> {
    const std::string id = JobStore::id_for("late");
    TRY(coord::DueQueue(it.context.store(), admin_space, JobStore::queue_name).add({WallTime(), id}));
    return it.beside_runners(1, [&]() -> Result<void> {
      TRY(sleep_for(1h));
      coord::GuardedObject record(it.context.store(), it.context.ports().random, it.job_store.lease_of(id),
                                  {});
      TRY(record.update([](coord::Draft& draft) -> Result<void> {
        draft.put(RecordObjects::key, Job{.state = State::queued});
        return {};
      }));
      TRY(sleep_for(2h));
      EXPECT_EQ(TRY(it.job_store.find(id)).state, State::done);
      return {};
    });
  });
}

TEST(Jobs, ADamagedRecordHoldsUpNoOther) {
  in_office({.retention_interval = 0s}, [](Office& it) -> Result<void> {
    const std::string id = TRY(it.job_store.post({}, true)).id;
    TRY(it.context.store().write_one(
        {.object = it.job_store.lease_of(id), .keys = {{RecordObjects::key, "\x7f"}}}));
    TRY(it.beside_runners(1, [] { return sleep_for(2h); }));
    EXPECT_EQ(TRY(it.all()).at(0).state, State::done);
    EXPECT_EQ(it.job_store.rebuild(), 1);
    EXPECT_FAILS(Errc::unsupported, it.job_store.find(id));
    return {};
  });
}

TEST(Jobs, APurgeThatHasBegunCannotBeCancelled) {
  in_office({}, [](Office& it) -> Result<void> {
    TRY(it.add("kim"));
    const std::string id = TRY(it.job_store.post({.kind = Kind::purge, .user = "kim"}, true)).id;
    return it.beside_runners(1, [&]() -> Result<void> {
      while (!TRY(it.job_store.find(id)).checkpoint.is_confirmed) TRY(sleep_for(100us));
      EXPECT_THAT(outcome(it.job_store.cancel(id)), HasSubstr("runs to its end"));
      return {};
    });
  });
}

TEST(Jobs, AJobThatGetsNoFurtherFails) {
  in_office({.scrub_interval = 0s, .retention_interval = 0s}, [](Office& it) -> Result<void> {
    int attempts = 0;
    const WithJobContext broken = [&](const auto&) {
      return fail(++attempts <= 30 ? Errc::unavailable : Errc::io, "no answer");
    };
    const Job job =
        TRY(see_through(it.job_store, broken, TRY(it.job_store.post({}, true)).id, [](const Job&) {}));
    EXPECT_EQ(job.state, State::failed);
    EXPECT_EQ(attempts, 30 + 20);
    EXPECT_THAT(job.error, HasSubstr("no answer"));
    return {};
  });
}

TEST(Jobs, ReconcilingDropsGrantsToPurgedAccountsAndListsTheOthers) {
  in_office({}, [](Office& it) -> Result<void> {
    mail::Account owner = TRY(it.add("kim"));
    mail::Account reader = TRY(it.add("lee"));
    const mail::MailboxId inbox = mail::MailboxRef::inbox_of(owner.id()).id;
    TRY(set_rights(owner, inbox, reader.id(), mail::Rights::all()));
    TRY(set_rights(owner, inbox, TRY(it.add("max")).id(), mail::Rights::all()));
    TRY(it.run({.kind = Kind::purge, .user = "max"}));
    TRY(drop_sharer(reader, owner.id()));

    const Job job = TRY(it.run({.kind = Kind::acl_reconcile}));
    EXPECT_THAT(job.checkpoint.notes, ::testing::UnorderedElementsAre(HasSubstr("repaired stale_grant"),
                                                                      HasSubstr("repaired unlisted_grant")));
    EXPECT_EQ(TRY(owner.read_entry(inbox)).acl.size(), 1);
    access::Principal guest{reader};
    EXPECT_EQ(TRY(list_shared_mailboxes(guest)).size(), 1);
    EXPECT_THAT(TRY(it.run({.kind = Kind::acl_reconcile})).checkpoint.notes, ElementsAre());
    return {};
  });
}

}  // namespace
}  // namespace restante::jobs
