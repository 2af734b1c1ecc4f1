#include "core/jobs/submissions/submissions.h"

#include "core/jobs/submissions/submission_store.h"
#include "core/server/maintenance.h"
#include "tests/support/simulate.h"

namespace restante::jobs::submissions {
namespace {

void with_submission(
    const std::function<Result<void>(mail::Context&, SubmissionStore&, const Submission&)>& body) {
  simulate([&](sim::Process& self) {
    return mail::Context::with(self.ports(), self.rados(), {}, [&](mail::Context& context) -> Result<void> {
      const mail::User user = TRY(mail::Directory(context).add("kim", "hash"));
      SubmissionStore submission_store(context);
      return body(
          context, submission_store,
          TRY(submit(context, {}, user, {"kim@example.org", {"ann@example.net"}}, "Subject: x\r\n\r\n", {})));
    });
  });
}

TEST(Submissions, ADraftIsNotCalledAbsentAndCanBeCancelled) {
  with_submission(
      [](mail::Context& context, SubmissionStore& submission_store, const Submission& made) -> Result<void> {
        TRY(submission_store.change(made.id(), [](Submission& it) -> Result<void> {
          it.state = State::draft;  // As while its commit is under way.
          return {};
        }));
        EXPECT_FAILS(Errc::busy, show(context, made.id()));
        TRY(cancel(context, {}, made.id()));
        EXPECT_EQ(TRY(show(context, made.id())).state, State::cancelled);
        return {};
      });
}

TEST(Submissions, ADamagedRecordBlocksNoPurge) {
  with_submission(
      [](mail::Context& context, SubmissionStore& submission_store, const Submission& made) -> Result<void> {
        const ObjectId record = submission_store.records().object_of(made.id());
        TRY(context.store().write_one({.object = record, .keys = {{RecordObjects::key, "\x01"}}}));
        EXPECT_OK(list(context, made.account, [](const Submission&) { ADD_FAILURE(); }));
        TRY(server::purge(context, "kim"));
        EXPECT_FAILS(Errc::not_found, context.store().read_one({.object = record}));
        EXPECT_FAILS(Errc::not_found,
                     context.store().read_one({.object = chunk_object(made.account, made.copy, 0)}));
        return {};
      });
}

}  // namespace
}  // namespace restante::jobs::submissions
