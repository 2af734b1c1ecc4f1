#include "core/jobs/uploads/uploads.h"

#include "core/jobs/uploads/expiry.h"
#include "core/server/maintenance.h"
#include "tests/core/mail/inbox.h"

namespace restante::jobs::uploads {
namespace {

using mail::Inbox;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr mail::Limits tiny_chunks{.chunk_bytes = 4};

Source source_of(std::string bytes) {
  return [bytes = std::move(bytes)]() mutable -> Result<std::string> { return std::exchange(bytes, ""); };
}

Result<Stored> put_text(Inbox& it, const std::string& text, const Options& options = {}) {
  return put(it.account, options, text.size(), source_of(text));
}

Result<std::string> read_text(Inbox& it, const std::string& id) {
  std::string text;
  TRY(read(it.account, id, [&](std::string_view piece) -> Result<void> {
    text += piece;
    return {};
  }));
  return text;
}

Result<void> work_for(Inbox& it, Duration time) {
  return with_tasks([&](TaskGroup& tasks) {
    tasks.spawn([&] { work(it.context, {}); });
    return sleep_for(time);
  });
}

Result<std::vector<Expiry::Entry>> entries(Inbox& it) {
  return Expiry(it.context).queue().due(WallTime::max(), 100);
}

TEST(Uploads, StreamInChunksAndAreReadableUntilTheyExpire) {
  Inbox::with(tiny_chunks, [](Inbox& it) -> Result<void> {
    std::size_t given = 0;
    const Stored stored = TRY(put(it.account, {}, 10, [&]() -> Result<std::string> {
      EXPECT_GE(it.data_objects().size(), given / 4) << "a full chunk is held back";
      return given < 10 ? std::to_string(given++) : "";
    }));
    TRY(work_for(it, 24h - 1min));
    EXPECT_EQ(read_text(it, stored.id), "0123456789");
    EXPECT_THAT(TRY(list(it.account)), ElementsAre(stored));
    TRY(sleep_for(1min));
    EXPECT_FAILS(Errc::not_found, read_text(it, stored.id));
    EXPECT_THAT(TRY(list(it.account)), IsEmpty());
    TRY(work_for(it, 1s));
    EXPECT_THAT(it.data_objects(), IsEmpty());
    return {};
  });
}

TEST(Uploads, AreBoundedInCountAndBytes) {
  Inbox::with(tiny_chunks, [](Inbox& it) -> Result<void> {
    const Options options{.per_account = 2, .bytes_per_account = 10};
    const Stored first = TRY(put_text(it, "123456", options));
    EXPECT_FAILS(Errc::over_quota, put_text(it, "12345", options));
    EXPECT_FAILS(Errc::over_quota, put(it.account, options, UINT64_MAX, nullptr));
    TRY(put_text(it, "1", options));
    EXPECT_FAILS(Errc::over_quota, put_text(it, "1", options));
    EXPECT_EQ(TRY(entries(it)).size(), 2);
    TRY(remove(it.account, first.id));
    EXPECT_FAILS(Errc::not_found, remove(it.account, first.id));
    EXPECT_OK(put_text(it, "123456789", options));
    return {};
  });
}

TEST(Uploads, ASourceThatFailsOrHasAnotherSizeLeavesNothing) {
  Inbox::with(tiny_chunks, [](Inbox& it) -> Result<void> {
    const Options options{.per_account = 1, .bytes_per_account = 8};
    EXPECT_FAILS(Errc::invalid, put_text(it, "", options));
    EXPECT_FAILS(Errc::invalid, put(it.account, options, 8, source_of("1234567")));
    EXPECT_FAILS(Errc::invalid, put(it.account, options, 8, source_of("123456789")));
    EXPECT_FAILS(Errc::invalid, put(it.account, options, 8, [] { return "1234"; }));
    EXPECT_FAILS(Errc::cancelled, put(it.account, options, 8, [] { return fail(Errc::cancelled); }));
    EXPECT_THAT(it.data_objects(), IsEmpty());
    EXPECT_OK(put_text(it, "12345678", options));
    EXPECT_FAILS(Errc::not_found, read_text(it, "../account"));
    return {};
  });
}

TEST(Uploads, AWriterIsGivenUpOnlyIfItStalls) {
  Inbox::with(tiny_chunks, [](Inbox& it) -> Result<void> {
    const auto put_with_pauses = [&](Duration pause) {
      int left = 3;
      return put(it.account, {}, 12, [&]() -> Result<std::string> {
        TRY(work_for(it, pause));
        return left-- > 0 ? "1234" : "";
      });
    };
    EXPECT_FAILS(Errc::timed_out, put_with_pauses(61min));
    EXPECT_THAT(it.data_objects(), IsEmpty());
    EXPECT_OK(put_with_pauses(59min));
    return {};
  });
}

TEST(Uploads, AMissingChunkIsDamageOnlyWhileTheUploadIsThere) {
  Inbox::with(tiny_chunks, [](Inbox& it) -> Result<void> {
    const std::string removed = TRY(put_text(it, "12345678")).id;
    EXPECT_FAILS(Errc::not_found,
                 read(it.account, removed, [&](std::string_view) { return remove(it.account, removed); }));
    const std::string damaged = TRY(put_text(it, "12345678")).id;
    TRY(it.context.store().write_one({.object = it.data_objects().at(0), .remove = true}));
    EXPECT_FAILS(Errc::corrupt, read_text(it, damaged));
    return {};
  });
}

TEST(Uploads, NoRecordAppearsAfterItsEntryHasBeenVisited) {
  Inbox::with(tiny_chunks, [](Inbox& it) -> Result<void> {
    UploadRecords records(it.account);
    const Record late{.copy = {.size = 1}, .fence = TRY(records.read_fence())};
    TRY(Expiry(it.context).visit(Expiry::entry_of(records.ticket_of(late), late.due)));
    EXPECT_FAILS(Errc::conflict, records.reserve(late, {}));
    return {};
  });
}

TEST(Uploads, APurgeLeavesNoneAndTheLastLookTakesALateChunk) {
  Inbox::with(tiny_chunks, [](Inbox& it) -> Result<void> {
    const std::string id = TRY(put_text(it, "12345678")).id;
    const ObjectId chunk = it.data_objects().at(0);
    TRY(server::purge(it.context, "kim"));
    EXPECT_THAT(it.data_objects(), IsEmpty());
    EXPECT_FAILS(Errc::not_found, read_text(it, id));
    EXPECT_FAILS(Errc::no_account, put_text(it, "1"));
    TRY(work_for(it, 2h));
    TRY(it.context.store().write_one({.object = chunk, .data = "late"}));
    TRY(work_for(it, last_look_delay));
    EXPECT_THAT(it.data_objects(), IsEmpty());
    EXPECT_THAT(TRY(entries(it)), IsEmpty());
    EXPECT_THAT(TRY(it.account.read({}, {{.prefix = "uploads"}})).pages.front().entries, IsEmpty());
    return {};
  });
}

TEST(Uploads, RepairWithNoGraceTakesOnlyWhatHasExpired) {
  Inbox::with(tiny_chunks, [](Inbox& it) -> Result<void> {
    TRY(put_text(it, "expired", {.lifetime = 0s}));
    int left = 2;
    const Stored stored = TRY(put(it.account, {}, 8, [&]() -> Result<std::string> {
      repair::Report report(true, [](const repair::Finding& found) { ADD_FAILURE() << found.detail; });
      TRY(server::maintain(it.context, {.sweeps = true, .scrub = {.grace = 0s}}, report));
      return left-- > 0 ? "1234" : "";
    }));
    EXPECT_EQ(read_text(it, stored.id), "12341234");
    EXPECT_EQ(it.data_objects().size(), 2);
    return {};
  });
}

}  // namespace
}  // namespace restante::jobs::uploads
