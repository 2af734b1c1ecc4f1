#include "core/server/maintenance.h"

#include "core/jobs/job_store.h"
#include "core/jobs/learning/queue.h"
#include "core/jobs/learning/transfer.h"
#include "core/jobs/submissions/submission_store.h"
#include "core/jobs/submissions/submissions.h"
#include "core/jobs/uploads/uploads.h"
#include "tests/core/mail/inbox.h"

namespace restante::server {
namespace {

using mail::Inbox;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using Ids = std::vector<std::string>;

Result<Ids> queued_in(Inbox& it, const std::string& queue) {
  Ids ids;
  for (const auto& entry :
       TRY(coord::DueQueue(it.context.store(), jobs::admin_space, queue).due(WallTime::max(), 100)))
    ids.push_back(entry.id);
  return ids;
}

Result<void> lose_queues_and_hints(Inbox& it) {
  for (const ObjectId& object : TRY(it.context.store().list({.space = jobs::admin_space})).objects) {
    if (object.name.starts_with("due.") || (object.name.starts_with("ix.") && object.name.contains('/')))
      TRY(it.context.store().write_one({.object = object, .remove = true}));
  }
  return {};
}

Result<void> sweep(Inbox& it, bool repairs) {
  repair::Report report(repairs, [](const repair::Finding& found) { ADD_FAILURE() << found.detail; });
  return maintain(it.context, {.sweeps = true}, report);
}

// `look` gives ids from a queue and from a hint index.
Result<void> expect_rebuilt(Inbox& it, const std::function<Result<Ids>()>& look, const auto& expected) {
  TRY(lose_queues_and_hints(it));
  TRY(sweep(it, false));
  EXPECT_THAT(TRY(look()), IsEmpty());
  TRY(sweep(it, true));
  EXPECT_THAT(TRY(look()), expected);
  return {};
}

TEST(RepairingSweep, RebuildsTheQueueAndTheHintsOfJobs) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    jobs::JobStore job_store(it.context, {});
    const std::string id = TRY(job_store.post({}, true)).id;
    const auto look = [&]() -> Result<Ids> {
      Ids ids = TRY(queued_in(it, jobs::JobStore::queue_name));
      TRY(job_store.for_each("", std::nullopt,
                             [&](const std::string& found, const jobs::Job&) -> Result<void> {
                               ids.push_back(found);
                               return {};
                             }));
      return ids;
    };
    return expect_rebuilt(it, look, ElementsAre(id, id));
  });
}

TEST(RepairingSweep, RebuildsTheQueueAndTheHintsOfSubmissions) {
  namespace held = jobs::submissions;
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    const held::Submission made =
        TRY(held::submit(it.context, {}, {"kim", it.account.id()}, {"kim@example.org", {"ann@example.net"}},
                         "A: b\r\n\r\n", {}));
    const auto look = [&]() -> Result<Ids> {
      Ids ids = TRY(queued_in(it, held::queue_name(held::partition_of(made.copy.id))));
      TRY(held::list(it.context, [&](const held::Submission& found) { ids.push_back(found.id()); }));
      return ids;
    };
    return expect_rebuilt(it, look, ElementsAre(made.id(), made.id()));
  });
}

TEST(RepairingSweep, RebuildsTheQueueAndTheHintsOfLearning) {
  namespace learning = jobs::learning;
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    const mail::MailboxRef junk = TRY(create_mailbox(it.account, "Junk"));
    const mail::Uid uid = TRY(it.deliver("A: b\r\n\r\n"));
    TRY(learning::transfer_and_teach(
        it.context, {.spam_program = {"learn"}}, it.ref, {uid}, junk,
        [&](const mail::UidSet& uids) { return copy_messages(it.context, it.ref, uids, junk); }));
    TRY(sleep_for(1s));
    const std::string id = TRY(queued_in(it, learning::queue_name)).at(0);
    const auto look = [&]() -> Result<Ids> {
      Ids ids = TRY(queued_in(it, learning::queue_name));
      TRY(learning::Queue(it.context).for_each([&](const auto& found) { ids.push_back(found.id.text()); }));
      return ids;
    };
    return expect_rebuilt(it, look, ElementsAre(id, id));
  });
}

TEST(RepairingSweep, RebuildsTheQueueOfUploads) {
  namespace uploads = jobs::uploads;
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    std::string bytes = "x";
    const std::string id = TRY(uploads::put(it.account, {}, 1, [&] { return std::exchange(bytes, ""); })).id;
    TRY(expect_rebuilt(
        it, [&] { return queued_in(it, uploads::queue_name); },
        ElementsAre(StartsWith(it.account.id().hex() + "." + id))));
    TRY(with_tasks([&](TaskGroup& tasks) {
      tasks.spawn([&] { uploads::work(it.context, {}); });
      return sleep_for(25h);
    }));
    EXPECT_THAT(it.data_objects(), IsEmpty());
    return {};
  });
}

}  // namespace
}  // namespace restante::server
