#include "core/mail/write/recovery.h"
#include "tests/core/mail/inbox.h"

namespace restante::mail {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

TEST(Upload, AnyRangeOfAChunkedBlobReadsBack) {
  Inbox::with({.chunk_bytes = 4}, [](Inbox& inbox) -> Result<void> {
    for (const std::string bytes : {"abcdefgh", "abcdefghi"}) {
      TRY(inbox.deliver(bytes));
      const Blob blob = TRY(inbox.messages()).back().blob;
      for (std::uint64_t offset = 0; offset <= bytes.size(); ++offset) {
        EXPECT_EQ(inbox.read(blob, {offset, 5}), bytes.substr(offset, 5));
      }
    }
    EXPECT_THAT(inbox.data_objects(), SizeIs(2 + 3));
    return {};
  });
}

TEST(Upload, SmallMessagesOfOneAppendShareTheirAnnouncements) {
  Inbox::with({.chunk_bytes = 10'000}, [](Inbox& inbox) -> Result<void> {
    Upload upload(inbox.context, {&inbox.ref, 1});
    std::set<WallTime> announcements;
    for (int i = 0; i < 500; ++i) {
      upload.write(fmt::format("{:100}", i));
      upload.end_message({}, {});
      for (const Intent& intent : TRY(inbox.intents())) announcements.insert(intent.renewed);
    }
    upload.write(std::string(25'000, 'x'));
    TRY(upload.commit({}, {}).front());
    EXPECT_THAT(announcements, SizeIs(testing::AllOf(testing::Ge(5U), testing::Le(15U))));
    const std::vector<Message> stored = TRY(inbox.messages());
    for (std::size_t i = 0; i < 500; ++i) EXPECT_EQ(inbox.read(stored.at(i).blob), fmt::format("{:100}", i));
    EXPECT_EQ(inbox.read(stored.at(500).blob), std::string(25'000, 'x'));
    return {};
  });
}

TEST(Upload, DamageIsNeverServedAsMail) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("letter"));
    const Blob blob = TRY(inbox.messages()).front().blob;
    const ObjectId chunk = inbox.data_objects().front();
    for (const char* damaged : {"latter", "lette", "letters"}) {
      TRY(inbox.world.rados().write({.object = chunk, .data = damaged}));
      EXPECT_FAILS(Errc::corrupt, inbox.read(blob));
    }
    TRY(inbox.world.rados().write({.object = chunk, .remove = true}));
    EXPECT_FAILS(Errc::corrupt, inbox.read(blob));
    return {};
  });
}

TEST(Upload, DroppedHalfWayItLeavesNothing) {
  Inbox::with({.chunk_bytes = 4}, [](Inbox& inbox) -> Result<void> {
    {
      Upload upload(inbox.context, {&inbox.ref, 1});
      upload.write("the sender hangs up");
      EXPECT_THAT(inbox.data_objects(), SizeIs(4));
    }
    TRY(sleep_for(1s));
    EXPECT_THAT(inbox.data_objects(), IsEmpty());
    EXPECT_THAT(TRY(inbox.intents()), IsEmpty());
    EXPECT_EQ(TRY(inbox.account.read_header()).reserved, Usage());
    return {};
  });
}

TEST(Upload, OnlyMailThatIsThereCausesABounce) {
  Inbox::with({.chunk_bytes = 4}, [](Inbox& inbox) -> Result<void> {
    TRY(set_quota(inbox.account, {.bytes = 10}));
    {
      Upload slow(inbox.context, {&inbox.ref, 1});
      slow.write("123456789");
      EXPECT_FAILS(Errc::no_space, inbox.deliver("1234"));
    }
    TRY(sleep_for(1s));
    EXPECT_OK(inbox.deliver("1234567"));
    EXPECT_FAILS(Errc::over_quota, inbox.deliver("1234"));
    EXPECT_OK(inbox.deliver("123"));
    return {};
  });
}

Mailbox::Edit adding(const Blob& blob) {
  return [blob](MailboxEdit& edit) -> Result<void> {
    TRY(edit.add({.blob = blob}));
    return {};
  };
}

TEST(MailboxChange, CannotCommitOnceItsBlobHasBeenCollected) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    const Blob blob{BlobId::draw(inbox.context.ports().random), 4, 100};
    MailboxChange slow(inbox.context, inbox.ref);
    slow.intent().holdings = {{blob}};
    TRY(slow.announce());
    TRY(write_chunk(inbox.context.store(), inbox.ref.account, blob, 0, "slow"));
    TRY(resolve_old_intents(inbox.account, 0s));
    EXPECT_THAT(inbox.data_objects(), IsEmpty());
    TRY(inbox.deliver("refreshes the cached fence"));
    EXPECT_FAILS(Errc::cancelled, slow.commit(adding(blob)));
    EXPECT_THAT(TRY(inbox.messages()), SizeIs(1));
    return {};
  });
}

TEST(MailboxChange, PassesAFenceThatWasRaisedAgainstAnother) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    MailboxChange change(inbox.context, inbox.ref);
    TRY(change.announce());
    TRY(Mailbox(inbox.context, inbox.ref).raise_fence());
    EXPECT_OK(change.commit(adding({})));
    return {};
  });
}

TEST(MailboxChange, TheNextDeliveryCleansUpAfterADeadWriter) {
  Inbox::with({.chunk_bytes = 4}, [](Inbox& inbox) -> Result<void> {
    sim::Process& writer = inbox.world.add_host("other").start("writer", [&](sim::Process& self) {
      return Context::with(self.ports(), self.rados(), inbox.context.limits(), [&](Context& context) {
        Upload upload(context, {&inbox.ref, 1});
        upload.write("never finished");
        return sleep_for(1h);
      });
    });
    TRY(sleep_for(1s));
    writer.kill();
    TRY(inbox.deliver("a"));
    EXPECT_THAT(TRY(inbox.intents()), SizeIs(1));
    TRY(sleep_for(inbox.context.limits().grace));
    TRY(inbox.deliver("b"));
    EXPECT_THAT(TRY(inbox.intents()), IsEmpty());
    EXPECT_THAT(inbox.data_objects(), SizeIs(2));
    return {};
  });
}

}  // namespace
}  // namespace restante::mail
