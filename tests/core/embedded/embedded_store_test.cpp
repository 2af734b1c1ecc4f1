#include "core/chunks/address.h"
#include "core/codec/bytes.h"
#include "core/codec/seal.h"
#include "core/embedded/access.h"
#include "io/task_group.h"
#include "tests/sim/hosts.h"

namespace restante::embedded {
namespace {

using testing::ElementsAre;
using Body = std::function<Result<void>(sim::Host&, ObjectStore&)>;

const Options options{.directory = "/mail"};

WriteOp write_of(std::string name, std::string data, Durability durability = Durability::settled) {
  return {
      .object = {Pool::data, "space", std::move(name)}, .data = std::move(data), .durability = durability};
}

Result<std::string> read(ObjectStore& store, std::string name) {
  return TRY(store.read_one({.object = {Pool::data, "space", std::move(name)}, .data = {0, 8 << 20}})).data;
}

Result<void> open_on(sim::Host& host, const Body& body, Role role = Role::server) {
  return run_on(host, [&](sim::Process& self) {
    return with_store(self.ports(), options, role, [&](ObjectStore& store) { return body(host, store); });
  });
}

void with_embedded(const Body& body) {
  simulate([&](sim::Process& self) { return open_on(self.world().add_host("mail"), body); });
}

Result<void> do_nothing(sim::Host&, ObjectStore&) { return {}; }

TEST(EmbeddedStore, ConcurrentWritesShareACommit) {
  with_embedded([](sim::Host& host, ObjectStore& store) -> Result<void> {
    TRY(store.write_one(write_of("first", std::string(100'000, 'x'))));  // The log has grown.
    const std::uint64_t before = host.log_writes();
    in_parallel(32, [&](std::size_t i) { EXPECT_OK(store.write_one(write_of(std::to_string(i), "small"))); });
    EXPECT_LE(host.log_writes() - before, 2U);
    return {};
  });
}

TEST(EmbeddedStore, AReaderWaitsForADeferredWriteThatItSees) {
  with_embedded([](sim::Host& host, ObjectStore& store) -> Result<void> {
    const std::uint64_t before = host.log_writes();
    TRY(store.write_one(write_of("a", "bytes", Durability::deferred)));
    EXPECT_FAILS(Errc::not_found, read(store, "b"));
    EXPECT_EQ(host.log_writes(), before);
    EXPECT_EQ(read(store, "a"), "bytes");
    EXPECT_EQ(host.log_writes(), before + 1);
    return {};
  });
}

TEST(EmbeddedStore, AFullDiskTakesOnlyWhatFreesSpaceUntilThereIsRoom) {
  with_embedded([](sim::Host& host, ObjectStore& store) -> Result<void> {
    const std::string large(5 << 20, 'a');
    TRY(store.write_one(write_of("a", large)));
    host.file_system().set_capacity(host.file_system().used_bytes() + options.reserve_bytes - 1);
    EXPECT_FAILS(Errc::no_space, store.write_one(write_of("b", "small")));
    EXPECT_TRUE(read(store, "a") == large);
    const ObjectId record{Pool::index, "space", "record"};
    EXPECT_FAILS(Errc::no_space, store.write_one({.object = record, .keys = {{"key", "value"}}}));
    TRY(store.write_one({.object = record, .keys = {{"key", "value"}}, .frees_space = true}));
    TRY(store.write_one({.object = {Pool::data, "space", "a"}, .remove = true}));
    TRY(sleep_for(3 * options.tidy_delay));
    EXPECT_OK(store.write_one(write_of("b", "small")));
    return {};
  });
}

TEST(EmbeddedStore, StopsForGoodAfterAFailedCommit) {
  simulate([](sim::Process& self) -> Result<void> {
    const Result<void> served =
        open_on(self.world().add_host("mail"), [](sim::Host& host, ObjectStore& store) {
          host.world().odds().disk_error = 1;
          EXPECT_FAILS(Errc::outcome_unknown, store.write_one(write_of("a", "bytes")));
          host.world().odds().disk_error = 0;
          EXPECT_FAILS(Errc::unavailable, read(store, "a"));
          EXPECT_FAILS(Errc::unavailable, store.write_one(write_of("b", "bytes")));
          return sleep_for(1h);
        });
    EXPECT_THAT(outcome(served), testing::HasSubstr("the store has stopped"));
    return {};
  });
}

TEST(EmbeddedStore, IsNotStartedAnewWhenItsMetadataIsGone) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    TRY(open_on(host, [](sim::Host&, ObjectStore& store) -> Result<void> {
      TRY(store.write_one(write_of("a", "bytes")));
      return {};
    }));
    TRY(host.file_system().remove("/mail/objects/data.mdb"));
    EXPECT_FAILS(Errc::corrupt, open_on(host, do_nothing));
    TRY(host.file_system().remove("/mail/objects"));
    EXPECT_FAILS(Errc::corrupt, open_on(host, do_nothing));
    return {};
  });
}

TEST(EmbeddedStore, ReconcilesFilesWithReferences) {
  with_embedded([](sim::Host& host, ObjectStore& store) -> Result<void> {
    const auto path_of = [](const std::string& hex) { return "/mail/chunks/" + hex.substr(62) + "/" + hex; };
    const auto reconcile = [&](std::string_view content, bool repair) -> Result<std::vector<std::string>> {
      std::vector<std::string> kinds;
      const chunks::Address address = chunks::Address::of(content);
      for (const StoreFlaw& flaw : TRY(store.scrub(address.part(), repair))) {
        if (flaw.detail.starts_with(address.hex())) kinds.emplace_back(flaw.kind);
      }
      return kinds;
    };
    const std::string stray = chunks::Address::of("stray").hex();
    const std::string lost = chunks::Address::of("lost").hex();
    for (const char* content : {"lost", "kept"}) TRY(store.write_one(write_of(content, content)));
    TRY(sleep_for(5s));
    sim::FileSystem& files = host.file_system();
    TRY(files.create(path_of(stray), false));
    TRY(files.remove(path_of(lost)));
    TRY(files.find_file("/mail/objects/data.mdb"))
        ->records.erase("R" + std::string(chunks::Address::of("kept").view()));
    EXPECT_THAT(TRY(reconcile("lost", false)), ElementsAre("missing_chunk"));
    EXPECT_THAT(TRY(reconcile("stray", false)), ElementsAre("stray_chunk"));
    EXPECT_THAT(TRY(reconcile("kept", true)), ElementsAre("miscounted_chunk"));
    TRY(reconcile("stray", true));
    TRY(sleep_for(5s));
    EXPECT_EQ(content(host, path_of(stray)), "missing");
    EXPECT_THAT(TRY(reconcile("kept", false)), testing::IsEmpty());
    EXPECT_EQ(read(store, "kept"), "kept");
    return {};
  });
}

TEST(EmbeddedStore, NoBitOfASharedChunksCountTakesItFromAnObject) {
  for (std::size_t bit = 0, bits = 1; bit <= bits; ++bit) {
    with_embedded([&](sim::Host& host, ObjectStore& store) -> Result<void> {
      for (const char* name : {"a", "b", "c"}) TRY(store.write_one(write_of(name, "shared")));
      TRY(sleep_for(5s));
      auto& records = TRY(host.file_system().find_file("/mail/objects/data.mdb"))->records;
      const auto count = records.find("R" + std::string(chunks::Address::of("shared").view()));
      bits = 8 * count->second.size();
      if (bit < bits) count->second[bit / 8] = static_cast<char>(count->second[bit / 8] ^ 1 << bit % 8);
      if (bit == bits) records.erase(count);
      for (const char* name : {"a", "b"}) {
        TRY(store.write_one({.object = {Pool::data, "space", name}, .remove = true}));
        TRY(sleep_for(1min));
      }
      EXPECT_EQ(read(store, "c"), "shared") << bit;
      return {};
    });
  }
}

TEST(EmbeddedStore, AScrubLetsWritesThroughAndCountsThemRight) {
  with_embedded([](sim::Host&, ObjectStore& store) -> Result<void> {
    std::vector<WriteOp> ops(5000);
    for (std::size_t i = 0; i < ops.size(); ++i) ops[i] = write_of(std::to_string(i), "shared");
    for (const Result<Version>& written : store.write(ops)) TRY(written);
    bool is_scrubbing = true;
    std::size_t writes = 0;
    in_parallel(2, [&](std::size_t i) {
      while (i == 1 && is_scrubbing && writes < 1000 && sleep_for(0s)) {
        const WriteOp removal{.object = ops.at(++writes * 997 % ops.size()).object,
                              .remove = true,
                              .durability = Durability::deferred};
        EXPECT_OK(store.write_one(removal));
      }
      if (i == 1) return;
      const auto flaws = store.scrub(chunks::Address::of("shared").part(), false);
      EXPECT_TRUE(flaws && flaws->empty());
      is_scrubbing = false;
    });
    EXPECT_GE(writes, 3U);
    return {};
  });
}

TEST(EmbeddedStore, RefusesANewerFormat) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    TRY(open_on(host, do_nothing));
    TRY(host.file_system().find_file("/mail/objects/data.mdb"))->records.at("M") =
        codec::Place{"M"}.seal("\3");
    EXPECT_THAT(outcome(open_on(host, do_nothing)), testing::HasSubstr("embedded store: format 3 is newer"));
    return {};
  });
}

TEST(EmbeddedStore, ACommandDoesNotCarryOnWithAnotherServer) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    const auto serve = [](sim::Process& process) {
      return with_store(process.ports(), options, Role::server, [](ObjectStore&) { return sleep_for(1h); });
    };
    sim::Process& first = host.start("first", serve);
    TRY(sleep_for(1s));
    const Body command = [&](sim::Host&, ObjectStore& store) -> Result<void> {
      TRY(store.write_one(write_of("a", "dies with the first", Durability::deferred)));
      first.kill();
      host.start("second", serve);
      TRY(sleep_for(1s));
      for (int attempt = 0; attempt < 3; ++attempt) EXPECT_FALSE(store.sync());
      return {};
    };
    return open_on(host, command, Role::command);
  });
}

}  // namespace
}  // namespace restante::embedded
