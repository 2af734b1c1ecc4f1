#include "core/index/merge.h"
#include "core/index/object_storage.h"
#include "tests/core/index/documents.h"

namespace restante::index {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

struct Index {
  static void with(const Tuning& tuning, const std::function<Result<void>(Index&, Writer&)>& body) {
    simulate([&](sim::Process& self) -> Result<void> {
      Index index{self};
      ObjectStorage storage = index.storage();
      Writer writer = TRY(Writer::open(storage, index.cache, tuning, one_field));
      return body(index, writer);
    });
  }

  ObjectStorage storage() { return {self.rados(), self.ports().random, {Pool::index, "space", "index"}}; }

  sim::Process& self;
  Cache cache{0};
};

std::vector<std::string> names_in(const Segment& segment) {
  std::vector<std::string> names;
  names.reserve(segment.files.size());
  for (const PartFile& file : segment.files) names.push_back(file.name);
  return names;
}

TEST(Flush, PacksWhatFitsAndWritesALonePartPlain) {
  const auto files_with = [](std::size_t stored_bytes, std::size_t pack_bytes) {
    std::vector<std::string> names;
    Index::with({.pack_bytes = pack_bytes}, [&](Index& index, Writer& writer) -> Result<void> {
      SegmentBuilder documents;
      documents.store(0, index.self.ports().random.bytes(stored_bytes));
      documents.end_document("1");
      TRY(writer.add(documents));
      TRY(writer.commit());
      names = names_in(writer.state().segments.front());
      ObjectStorage storage = index.storage();
      return verify_files(storage, TRY(open_latest(storage)).value());
    });
    return names;
  };
  const std::size_t shipped = Tuning().pack_bytes;
  EXPECT_THAT(files_with((4 << 20) - 1000, shipped), testing::AllOf(SizeIs(5), testing::Each("s0.pack")));
  EXPECT_THAT(files_with((4 << 20) - 100, shipped),
              ElementsAre("s0.stored", "s0.pack", "s0.pack", "s0.pack", "s0.pack"));
  EXPECT_THAT(files_with(1, 80), ElementsAre("s0.terms", "s0.postings", "s0.lengths", "s0.stored", "s0.ids"));
}

TEST(Merge, KeepsFewSegmentsAndRewritesEachDocumentFewTimes) {
  std::vector<Segment> segments;
  const Tuning tuning{.smallest_tier_bytes = 1};
  const auto segment_of = [](std::uint64_t documents) {
    return Segment{.documents = documents, .files = {{.length = 1000 * documents}}};
  };
  std::uint64_t rewritten = 0;
  for (int flushes = 0; flushes < 10'000; ++flushes) {
    segments.push_back(segment_of(64));
    for (auto picked = pick_merge(segments, tuning); !picked.empty(); picked = pick_merge(segments, tuning)) {
      std::uint64_t documents = 0;
      for (const std::size_t place : picked) documents += std::exchange(segments[place].documents, 0);
      std::erase_if(segments, [](const Segment& it) { return it.documents == 0; });
      segments.push_back(segment_of(documents));
      rewritten += documents;
    }
    ASSERT_LE(segments.size(), 10U);
  }
  EXPECT_LE(rewritten / (64 * 10'000), 12U);
}

TEST(Merge, DropsDeletedDocumentsWithTheirTerms) {
  Index::with({.block_bytes = 30}, [](Index& index, Writer& writer) -> Result<void> {
    for (const int first : {100, 200, 300}) TRY(add_numbers(writer, first, 50));
    TRY(writer.erase_if([](std::string_view id) { return id.contains('4'); }));
    EXPECT_EQ(writer.merge_some(), true);
    TRY(writer.commit());
    ObjectStorage storage = index.storage();
    const Snapshot snapshot(storage, index.cache, TRY(open_latest(storage)).value());
    const Segment& merged = snapshot.commit().segments.at(0);
    EXPECT_EQ(merged.documents, 108U);
    EXPECT_THAT(names_in(merged), testing::Not(testing::Contains(testing::EndsWith(".pack"))));
    EXPECT_THAT(TRY(ids_with(snapshot, {"39", false, true})), ElementsAre("139", "239", "339"));
    EXPECT_THAT(TRY(ids_with(snapshot, {"n23", true})), SizeIs(9));
    SegmentReader reader = snapshot.read(merged);
    TermReader& terms = *TRY(reader.terms());
    terms.restrict_to(0, {"4"});
    EXPECT_EQ(terms.next(), false);
    return {};
  });
}

TEST(Snapshot, KeepsItsFilesUntilItEnds) {
  Index::with({}, [](Index& index, Writer& writer) -> Result<void> {
    TRY(add_numbers(writer, 1, 2));
    TRY(writer.commit());
    ObjectStorage storage = index.storage();
    {
      const Snapshot snapshot(storage, index.cache, TRY(open_latest(storage)).value());
      TRY(writer.erase_if([](std::string_view) { return true; }));
      TRY(writer.commit());
      EXPECT_THAT(TRY(ids_with(snapshot, {"all"})), SizeIs(2));
    }
    writer.set_position("later");
    TRY(writer.commit());
    EXPECT_THAT(TRY(storage.list()), ElementsAre(commit_name(3)));
    return {};
  });
}

TEST(Snapshot, OfAnotherServerStartsAgainWhenItsFilesAreMergedAway) {
  Index::with({}, [](Index& index, Writer& writer) -> Result<void> {
    TRY(add_numbers(writer, 1, 2));
    TRY(writer.commit());
    ObjectStorage storage = index.storage();
    Cache elsewhere(0);
    std::set<std::string> ids;
    TRY(read_newest(storage, elsewhere, [&](const Snapshot& snapshot) -> Result<void> {
      if (snapshot.commit().generation == 1) {
        TRY(add_numbers(writer, 3, 2));
        TRY(writer.merge_some());
        TRY(writer.commit());
      }
      ids = TRY(ids_with(snapshot, {"all"}));
      return {};
    }));
    EXPECT_THAT(ids, SizeIs(4));
    return {};
  });
}

TEST(Writer, RecordsNewTextSettingsWithoutARebuild) {
  Index::with({}, [](Index& index, Writer& first) -> Result<void> {
    TRY(add_numbers(first, 1, 2));
    TRY(first.commit());
    Schema changed = one_field;
    changed.text.stop_words = {"the"};
    ObjectStorage storage = index.storage();
    const Tuning tuning;
    TRY(TRY(Writer::open(storage, index.cache, tuning, changed)).commit());
    const Commit commit = TRY(open_latest(storage)).value();
    EXPECT_EQ(parse_schema("", commit.schema), changed);
    EXPECT_EQ(commit.segments, first.state().segments);
    EXPECT_FAILS(Errc::busy, add_numbers(first, 3, 1));
    return {};
  });
}

}  // namespace
}  // namespace restante::index
