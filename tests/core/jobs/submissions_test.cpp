#include "core/jobs/submissions/submissions.h"

#include "core/delivery/notices.h"
#include "core/jobs/submissions/blind_copies.h"
#include "core/jobs/submissions/notice.h"
#include "core/jobs/submissions/submission_store.h"
#include "core/server/maintenance.h"
#include "tests/core/mail/inbox.h"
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

TEST(BccFilter, TakesOnlyBlindCopiesHoweverTheMessageIsCut) {
  for (const auto& [given, sent] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"bCC : a@b,\r\n\tc@d\r\nTo: e@f\r\nResent-Bcc: g@h\r\nX-Bcc: i\r\n\r\nBcc: body\r\n",
            "To: e@f\r\nX-Bcc: i\r\n\r\nBcc: body\r\n"},
           {"Subject: a\r\n Bcc: b\r\nBcc: c@d\r\n", "Subject: a\r\n Bcc: b\r\n"},
           {"\r\nBcc: body\r\n", "\r\nBcc: body\r\n"}}) {
    for (std::size_t step = 1; step <= given.size(); ++step) {
      BccFilter filter;
      std::string passed;
      for (std::size_t at = 0; at < given.size(); at += step) passed += filter.pass(given.substr(at, step));
      EXPECT_EQ(passed + filter.finish(), sent);
    }
  }
}

struct Failure {
  static void with(const std::function<Result<void>(Failure&)>& body) {
    mail::Inbox::with({}, [&](mail::Inbox& inbox) -> Result<void> {
      const std::string id = TRY(submit(inbox.context, {}, {"kim", inbox.ref.account},
                                        {"", {"ann@example.net"}}, "Subject: precious\r\n\r\n", {}))
                                 .id();
      Failure failure{inbox, SubmissionStore(inbox.context)};
      failure.failed = TRY(failure.store.change(id, [&](Submission& it) -> Result<void> {
        it.end(State::failed, inbox.context.now(), 0s);
        return {};
      }));
      return body(failure);
    });
  }
  Result<void> post(const Notice& notice) const { return delivery::post_notice(inbox.context, notice); }
  Result<void> tell() { return tell_user(store, {}, std::bind_front(&Failure::post, this), failed); }
  Result<std::string> only_notice() const {
    const std::vector<mail::Message> messages = TRY(inbox.messages());
    return messages.size() == 1 ? inbox.read(messages.front().blob)
                                : fail(Errc::conflict, "there is not one notice");
  }

  mail::Inbox& inbox;
  SubmissionStore store;
  Submission failed;
};

TEST(Notices, OutlastAScrubAndACrashAndComeOnce) {
  Failure::with([](Failure& it) -> Result<void> {
    TRY(rebuild(it.inbox.context));
    const auto post_and_die = [&](const Notice& notice) -> Result<void> {
      TRY(it.post(notice));
      return fail(Errc::cancelled);
    };
    EXPECT_FAILS(Errc::cancelled, tell_user(it.store, {}, post_and_die, it.failed));
    TRY(it.tell());
    EXPECT_THAT(TRY(it.only_notice()), testing::HasSubstr("Subject: precious"));
    EXPECT_FALSE(TRY(show(it.inbox.context, it.failed.id())).has_copy);
    return {};
  });
}

TEST(Notices, OfAStalledRivalDoNotComeBackOnceExpunged) {
  Failure::with([](Failure& it) -> Result<void> {
    const auto stall = [&](Notice notice) {
      notice.write = [&, write = notice.write](const Notice::Sink& sink) -> Result<void> {
        TRY(write(sink));
        TRY(it.tell());
        return without_value(expunge(it.inbox.context, it.inbox.ref, {1}, mail::Expunge::all));
      };
      return it.post(notice);
    };
    EXPECT_FAILS(Errc::busy, tell_user(it.store, {}, stall, it.failed));
    TRY(it.tell());
    EXPECT_THAT(TRY(it.inbox.messages()), testing::IsEmpty());
    return {};
  });
}

TEST(Notices, ComeAlsoIfTheCopyIsDamaged) {
  Failure::with([](Failure& it) -> Result<void> {
    TRY(remove_blobs(it.inbox.context.store(), it.failed.account, {&it.failed.copy, 1}));
    TRY(it.tell());
    EXPECT_THAT(TRY(it.only_notice()), testing::HasSubstr("cannot be attached"));
    return {};
  });
}

}  // namespace
}  // namespace restante::jobs::submissions
