#include "core/chunks/address.h"
#include "core/embedded/access.h"
#include "core/embedded/log_entries.h"
#include "tests/sim/hosts.h"

namespace restante::embedded::log_test {
namespace {

using Body = std::function<Result<void>(ObjectStore&)>;
using testing::HasSubstr;

const Options usual{.directory = "/mail"};
const ObjectId object{Pool::data, "space", "a"};

// A power cut ends `body` with success.
Result<void> with_store_on(sim::Host& host, const Body& body, const Options& options = usual) {
  sim::Process& process = host.start(
      "store", [&](sim::Process& self) { return with_store(self.ports(), options, Role::server, body); });
  TRY(process.wait_for_end());
  return process.result().value_or(Result<void>());
}

Result<std::string> read(ObjectStore& store, ByteRange range = {0, 8 << 20},
                         bool is_checked_by_reader = false) {
  return TRY(store.read_one({.object = object, .data = range, .is_checked_by_reader = is_checked_by_reader}))
      .data;
}

std::string path_of(std::string_view bytes) {
  const std::string hex = chunks::Address::hash(bytes).hex();
  return "/mail/chunks/" + hex.substr(62) + "/" + hex;
}

sim::FileSystem::Node& database(sim::Host& host) {
  return *host.file_system().find_file("/mail/objects/data.mdb").value();
}

std::string log_of(std::uint64_t entries) {
  std::string log = encode_entry({7, 0}, {});
  for (std::uint64_t i = 1; i <= entries; ++i) log += encode_entry({7, i, 1}, {{"key", std::to_string(i)}});
  return log;
}

TEST(LogEntries, HaveTheseBytes) {
  EXPECT_EQ(codec::to_hex(encode_entry({1, 2, 3}, {{"a", "b"}, {"c", std::nullopt}})),
            "0100000000000000778d29b61900000002000000000000000300000000000000020161010162016300");
  EXPECT_EQ(codec::to_hex(codec::encode(LogAnchor{1, 2, 3})), "01010203");
}

TEST(LogEntries, AnyDamageBeforeTheLastIsToldFromATornEnd) {
  const std::string sound = log_of(3);
  for (std::size_t at = log_of(0).size(); at < sound.size(); ++at) {
    std::string log = sound;
    log[at] = static_cast<char>(log[at] ^ 1);
    const Replay replay = replay_log(log, LogAnchor{7, 1, 1});
    const bool is_in_last = at >= log_of(2).size();
    EXPECT_EQ(replay.damage.empty(), is_in_last) << at;
    EXPECT_TRUE(at < log_of(2).size() + 24 || replay.torn == log.substr(log_of(2).size())) << at;
    EXPECT_EQ(replay.changes.at("key"), is_in_last ? "2" : "3") << at;
  }
}

TEST(LogEntries, OnlyAClosedAnchorExplainsAMissingLog) {
  EXPECT_THAT(replay_log(std::nullopt, LogAnchor{7, 1, 1}).damage, HasSubstr("missing"));
  EXPECT_THAT(replay_log(log_of(1), LogAnchor{8, 1, 1}).damage, HasSubstr("no entry of this store"));
  EXPECT_THAT(replay_log(log_of(1), LogAnchor{7, 1, 4096}).damage, HasSubstr("of 4096 bytes"));
  EXPECT_THAT(replay_log(log_of(1), LogAnchor{.salt = 8}).damage, HasSubstr("newer than the database"));
  EXPECT_EQ(replay_log(std::nullopt, LogAnchor{.salt = 7}).damage, "");
  EXPECT_TRUE(replay_log(log_of(2), LogAnchor{.salt = 7}).changes.empty());
}

TEST(Log, NoPayloadEntersTheDatabaseEvenInARecovery) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    const std::string payload(100'000, 'x');
    TRY(with_store_on(host, [&](ObjectStore& store) -> Result<void> {
      TRY(store.write_one({.object = object, .data = payload}));
      host.power_cut();
      return {};
    }));
    EXPECT_EQ(content(host, path_of(payload)), "missing");
    TRY(with_store_on(host, [&](ObjectStore& store) -> Result<void> {
      EXPECT_TRUE(read(store) == payload);
      return without_value(store.write_one({.object = object, .data = payload + "y"}));
    }));
    EXPECT_LT(database(host).allocated, payload.size());
    EXPECT_EQ(content(host, "/mail/log"), "missing");
    return {};
  });
}

TEST(Log, GoesWithTheBytesOfWhatIsRemovedWhenItIsOld) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    return with_store_on(host, [&](ObjectStore& store) -> Result<void> {
      TRY(store.write_one({.object = object, .data = "a secret"}));
      TRY(store.write_one({.object = object, .remove = true}));
      EXPECT_THAT(content(host, "/mail/log"), HasSubstr("a secret"));
      TRY(sleep_for(usual.log_lifetime + 1min));
      EXPECT_EQ(content(host, "/mail/log"), "missing");
      return {};
    });
  });
}

TEST(Log, AReleaseBesideACheckpointLeavesNoFileAfterAPowerCut) {
  for (Duration delay{}; delay < 3ms; delay += 50us) {
    simulate([&](sim::Process& self) -> Result<void> {
      sim::Host& host = self.world().add_host("mail");
      TRY(with_store_on(host, [&](ObjectStore& store) -> Result<void> {
        const Instant checkpoint = deadline_in(usual.tidy_delay);
        TRY(store.write_one({.object = object, .data = "bytes"}));
        TRY(sleep_for(checkpoint + delay - deadline_in(0s)));
        TRY(store.write_one({.object = object, .remove = true}));
        host.power_cut();
        return {};
      }));
      TRY(with_store_on(host, [](ObjectStore&) { return sleep_for(1min); }));
      EXPECT_EQ(content(host, path_of("bytes")), "missing") << delay.count();
      return {};
    });
  }
}

TEST(Log, IsNotUsedOnADiskThatIsShortOfRoom) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    host.file_system().set_capacity(usual.room_for_log() - 1);
    return with_store_on(host, [&](ObjectStore& store) -> Result<void> {
      TRY(store.write_one({.object = object, .data = "bytes"}));
      EXPECT_EQ(host.log_writes(), 0U);
      return {};
    });
  });
}

TEST(Compaction, GivesTheDatabasesSpaceBack) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    return with_store_on(host, [&](ObjectStore& store) -> Result<void> {
      const ObjectId large{Pool::index, "space", "large"};
      TRY(store.write_one({.object = object, .data = "stays"}));
      TRY(store.write_one({.object = large, .keys = {{"key", std::string(1 << 20, 'x')}}}));
      TRY(sleep_for(1min));
      TRY(store.write_one({.object = large, .remove = true}));
      EXPECT_GT(database(host).allocated, 1U << 20);
      TRY(store.compact());
      EXPECT_LE(database(host).allocated, 4096U);
      EXPECT_EQ(read(store), "stays");
      return {};
    });
  });
}

TEST(APartOfAChunk, IsReadDespiteDamageElsewhereOnlyForAReaderThatChecksIt) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Host& host = self.world().add_host("mail");
    return with_store_on(host, [&](ObjectStore& store) -> Result<void> {
      TRY(store.write_one({.object = object, .data = "0123456789"}));
      TRY(sleep_for(1min));
      TRY(host.file_system().find_file(path_of("0123456789")))->bytes.front() = '!';
      EXPECT_FAILS(Errc::corrupt, read(store, {4, 3}));
      EXPECT_EQ(read(store, {4, 3}, true), "456");
      return {};
    });
  });
}

}  // namespace
}  // namespace restante::embedded::log_test
