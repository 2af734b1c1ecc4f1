#include "core/chunks/address.h"
#include "core/codec/bytes.h"
#include "core/embedded/access.h"
#include "io/task_group.h"
#include "tests/sim/hosts.h"

namespace restante::embedded {
namespace {

using Body = std::function<Result<void>(sim::Host&, Store&)>;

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
    return with_store(self.ports(), options, role, [&](Store& store) { return body(host, store); });
  });
}

void with_embedded(const Body& body) {
  simulate([&](sim::Process& self) { return open_on(self.world().add_host("mail"), body); });
}

Result<void> do_nothing(sim::Host&, ObjectStore&) { return {}; }

TEST(EmbeddedStore, ConcurrentWritesShareACommit) {
  with_embedded([](sim::Host& host, ObjectStore& store) -> Result<void> {
    const std::uint64_t before = host.kv_commits();
    in_parallel(32, [&](std::size_t i) { EXPECT_OK(store.write_one(write_of(std::to_string(i), "small"))); });
    EXPECT_LE(host.kv_commits() - before, 2U);
    return {};
  });
}

TEST(EmbeddedStore, AReaderWaitsForADeferredWriteThatItSees) {
  with_embedded([](sim::Host& host, ObjectStore& store) -> Result<void> {
    const std::uint64_t before = host.kv_commits();
    TRY(store.write_one(write_of("a", "bytes", Durability::deferred)));
    EXPECT_FAILS(Errc::not_found, read(store, "b"));
    EXPECT_EQ(host.kv_commits(), before);
    EXPECT_EQ(read(store, "a"), "bytes");
    EXPECT_EQ(host.kv_commits(), before + 1);
    return {};
  });
}

TEST(EmbeddedStore, AFullDiskRefusesPayloadUntilARemovalMakesRoom) {
  with_embedded([](sim::Host& host, ObjectStore& store) -> Result<void> {
    const std::string large(5 << 20, 'a');
    TRY(store.write_one(write_of("a", large)));
    host.file_system().set_capacity(host.file_system().used_bytes() + options.reserve_bytes - 1);
    EXPECT_FAILS(Errc::no_space, store.write_one(write_of("b", "small")));
    EXPECT_TRUE(read(store, "a") == large);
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
  with_embedded([](sim::Host& host, Store& store) -> Result<void> {
    const auto path_of = [](const std::string& hex) { return "/mail/chunks/" + hex.substr(62) + "/" + hex; };
    const auto reconcile = [&](std::string_view content, bool repair) {
      return store.reconcile_chunks(chunks::Address::of(content).part(), repair);
    };
    const std::vector stray{chunks::Address::of("stray").hex()};
    const std::vector lost{chunks::Address::of("lost").hex()};
    for (const char* content : {"lost", "kept"}) TRY(store.write_one(write_of(content, content)));
    TRY(sleep_for(5s));
    sim::FileSystem& files = host.file_system();
    TRY(files.create(path_of(stray[0]), false));
    TRY(files.remove(path_of(lost[0])));
    TRY(files.find_file("/mail/objects/data.mdb"))
        ->records.erase("R" + std::string(chunks::Address::of("kept").view()));
    EXPECT_EQ(TRY(reconcile("lost", false)).missing, lost);
    EXPECT_EQ(TRY(reconcile("stray", false)).stray, stray);
    EXPECT_EQ(TRY(reconcile("kept", true)).miscounted.size(), 1U);
    TRY(reconcile("stray", true));
    TRY(sleep_for(5s));
    EXPECT_EQ(content(host, path_of(stray[0])), "missing");
    EXPECT_EQ(TRY(reconcile("kept", false)).miscounted.size(), 0U);
    EXPECT_EQ(read(store, "kept"), "kept");
    return {};
  });
}

TEST(EmbeddedStore, RefusesANewerFormat) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    TRY(open_on(host, do_nothing));
    TRY(host.file_system().find_file("/mail/objects/data.mdb"))->records.at("M").front() = 2;
    EXPECT_THAT(outcome(open_on(host, do_nothing)), testing::HasSubstr("embedded store: format 2 is newer"));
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
