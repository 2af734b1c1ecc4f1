// What is derived from mail follows it: when the mail goes, and when the rules for its text change.

#include "core/index/commit_protocol.h"
#include "core/mail/write/expunge.h"
#include "core/mime/summary.h"
#include "core/search/indexer.h"
#include "core/search/object_owner.h"
#include "core/search/worker.h"
#include "tests/core/mail/inbox.h"

namespace restante::search {
namespace {

using mail::Inbox;

// Of those that its files know, deleted or not.
Result<std::uint64_t> count_stored_documents(Service& service, const Inbox& inbox) {
  index::ObjectStorage storage = service.storage_of(inbox.ref.account);
  std::uint64_t count = 0;
  const auto latest = TRY(index::open_latest(storage));
  for (const index::Segment& it : latest.value().segments) count += it.documents;
  return count;
}

Result<void> index_ten_and_expunge_one(Service& service, Inbox& inbox) {
  for (int i = 0; i < 10; ++i) TRY(inbox.deliver(fmt::format("Subject: word{}\r\n\r\n", i)));
  TRY(complete_index(service, inbox.account, Task::update));
  return without_value(expunge(inbox.context, inbox.ref, {3}, mail::Expunge::all));
}

TEST(ExpungedMail, LeavesTheIndexFilesWithinADay) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Service service(inbox.context, {});
    service.listen();
    return with_tasks([&](TaskGroup& tasks) -> Result<void> {
      tasks.spawn([&] { index_in_background(service); });
      TRY(index_ten_and_expunge_one(service, inbox));
      TRY(sleep_for(19h));
      EXPECT_EQ(count_stored_documents(service, inbox), 9U);
      EXPECT_EQ(TRY(service.queue().depth(inbox.context.now())).entries, 0U);
      return {};
    });
  });
}

TEST(ExpungedMail, LeavesThemAtAScrubAlsoWhenIndexingIsOff) {
  for (const bool indexes : {true, false}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      Service service(inbox.context, {});
      TRY(index_ten_and_expunge_one(service, inbox));
      TRY(IndexOwner(inbox.context, {.indexes = indexes}).tidy(inbox.account));
      EXPECT_EQ(count_stored_documents(service, inbox), indexes ? 9U : 0U);
      return {};
    });
  }
}

TEST(AnOutdatedSummary, GetsTodaysStructureOfAnEncodedMessage) {
  Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
    ObjectStore& store = inbox.context.store();
    const std::string text =
        "Content-Type: message/global\r\nContent-Transfer-Encoding: base64\r\n\r\nQTogYg==\r\n";
    mime::Summarizer summarizer;
    summarizer.feed(text);
    const mime::Part root = summarizer.finish().root;
    mime::Summary old{.root = root};
    old.root.children.at(0).body_offset = old.root.children.at(0).end = text.size();
    const mail::Blob blob{mail::BlobId::draw(inbox.context.ports().random), text.size(), 1000};
    TRY(write_chunk(store, inbox.ref.account, blob, 0, text, codec::encode(old)));
    EXPECT_EQ(TRY(mail::SummaryReader(store, inbox.ref.account, {blob}).read(0)).root, root);
    return {};
  });
}

// A reader has the old summary while the message may be expunged at any step of its renewal.
TEST(AnOutdatedPreview, IsRenewedAndNeverRevivesItsBlob) {
  for (Duration delay{}; delay < 20ms; delay += 500us) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      ObjectStore& store = inbox.context.store();
      const std::string text = "Content-Type: text/html\r\n\r\nmort<!-- -->gage";
      const mail::Blob blob{mail::BlobId::draw(inbox.context.ports().random), text.size(), 1000};
      TRY(write_chunk(store, inbox.ref.account, blob, 0, text,
                      codec::encode(mime::Summary{.preview = "mort gage"})));
      const auto stored = [&] { return mail::SummaryReader(store, inbox.ref.account, {blob}).read(0); };
      mime::Summary summary = TRY(stored());
      if (delay == 0s) {
        TRY(renew_preview(store, inbox.ref.account, blob, summary));
        EXPECT_EQ(summary.preview, "mortgage");
        EXPECT_EQ(stored(), summary);
        summary.preview_rules = 1;
      }
      in_parallel(2, [&](std::size_t i) {
        if (i == 0) return void(renew_preview(store, inbox.ref.account, blob, summary));
        EXPECT_OK(sleep_for(delay));
        EXPECT_OK(remove_blobs(store, inbox.ref.account, {&blob, 1}));
      });
      EXPECT_FAILS(Errc::not_found, store.read_one({.object = chunk_object(inbox.ref.account, blob, 0)}));
      return {};
    });
  }
}

}  // namespace
}  // namespace restante::search
