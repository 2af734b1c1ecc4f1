#include "io/task_group.h"
#include "tests/contracts/sides.h"

namespace restante {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

std::string value_of(Kv& kv, std::string_view key) {
  const auto value = kv.get(key);
  return value ? value->value_or("absent") : outcome(value);
}

std::vector<std::string> keys_from(Kv& kv, std::string_view first, std::size_t most = 100) {
  std::vector<std::string> keys;
  EXPECT_OK(kv.scan(first, [&](std::string_view key, std::string_view) {
    keys.emplace_back(key);
    return keys.size() < most;
  }));
  return keys;
}

TEST_P(KvContract, SetsReplacesAndErasesAcrossReopening) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    auto kv = TRY(ports.disk.open_kv(directory));
    EXPECT_THAT(keys_from(*kv, ""), ElementsAre());
    TRY(kv->commit({{"a", "1"}, {"b", "2"}, {"empty", ""}}));
    TRY(kv->commit({{"a", "\0x"s}, {"b", std::nullopt}, {"never", std::nullopt}}));
    TRY(kv->commit({}));
    kv.reset();
    kv = TRY(ports.disk.open_kv(directory));
    EXPECT_EQ(value_of(*kv, "a"), "\0x"s);
    EXPECT_EQ(value_of(*kv, "b"), "absent");
    EXPECT_EQ(value_of(*kv, "empty"), "");
    return {};
  });
}

TEST_P(KvContract, ReadsRangesOfValues) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const auto kv = TRY(ports.disk.open_kv(directory));
    TRY(kv->commit({{"a", std::string(10'000, 'x') + "end"}}));
    const auto answers =
        kv->read(std::vector<Kv::ValueRange>{{"a", 9999, 3}, {"a", 10'001, 99}, {"a", 20'000, 1}, {"b"}});
    EXPECT_EQ(answers.at(0), "xen");
    EXPECT_EQ(answers.at(1), "nd");
    EXPECT_EQ(answers.at(2), "");
    EXPECT_FAILS(Errc::not_found, answers.at(3));
    return {};
  });
}

TEST_P(KvContract, CommitsInPlaceOnlyIntoSpaceThatItHas) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const auto kv = TRY(ports.disk.open_kv(directory));
    const std::string value(20'000, 'x');
    TRY(kv->commit({{"large", std::string(500'000, 'x')}}));
    EXPECT_EQ(kv->commit_in_place({{"new", value}}), false);
    EXPECT_EQ(value_of(*kv, "new"), "absent");
    TRY(kv->commit({{"large", std::nullopt}}));
    TRY(kv->commit({{"later", ""}}));  // LMDB uses a page again two commits after it was freed.

    const std::uint64_t space = TRY(ports.disk.space_of(directory + "/data.mdb"));
    EXPECT_GE(space, 500'000);
    EXPECT_GT(TRY(kv->spare_bytes()), value.size());
    EXPECT_EQ(kv->commit_in_place({{"new", value}}), true);
    EXPECT_EQ(kv->commit_in_place({{"large", std::string(600'000, 'x')}}), false);
    EXPECT_EQ(value_of(*kv, "new"), value);
    EXPECT_EQ(ports.disk.space_of(directory + "/data.mdb"), space);
    return {};
  });
}

TEST_P(KvContract, ScansInUnsignedByteOrder) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const auto kv = TRY(ports.disk.open_kv(directory));
    TRY(kv->commit({{"\xff", ""}, {"a", ""}, {"a\0"s, ""}, {"\0"s, ""}, {"\x80", ""}}));
    EXPECT_THAT(keys_from(*kv, ""), ElementsAre("\0"s, "a", "a\0"s, "\x80", "\xff"));
    EXPECT_THAT(keys_from(*kv, "a", 2), ElementsAre("a", "a\0"s));
    EXPECT_THAT(keys_from(*kv, std::string(600, 'b')), ElementsAre("\x80", "\xff"));
    EXPECT_THAT(keys_from(*kv, "\xff\xff"), ElementsAre());
    return {};
  });
}

TEST_P(KvContract, ABadKeyRefusesTheWholeCommit) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const auto kv = TRY(ports.disk.open_kv(directory));
    const std::string longest(Kv::max_key_bytes, 'k');
    TRY(kv->commit({{longest, "old"}}));
    EXPECT_FAILS(Errc::invalid, kv->commit({{longest, "new"}, {longest + "k", ""}}));
    EXPECT_FAILS(Errc::invalid, kv->commit({{longest, "new"}, {"", ""}}));
    EXPECT_EQ(value_of(*kv, longest), "old");
    EXPECT_EQ(value_of(*kv, longest + "k"), "absent");
    EXPECT_EQ(value_of(*kv, ""), "absent");
    return {};
  });
}

TEST_P(KvContract, AVisitorMayReadAgain) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const auto kv = TRY(ports.disk.open_kv(directory));
    TRY(kv->commit({{"a", "b"}, {"b", "c"}, {"c", "d"}}));
    std::vector<std::string> seen;
    TRY(kv->scan("", [&](std::string_view key, std::string_view value) {
      const std::string next = value_of(*kv, value);
      const std::size_t left = keys_from(*kv, key).size();
      seen.push_back(std::string(key) + " " + next + " " + std::to_string(left));
      return true;
    }));
    EXPECT_THAT(seen, ElementsAre("a c 3", "b d 2", "c absent 1"));
    return {};
  });
}

// LMDB's first map holds 16 MiB, so the second commit has to double it twice.
TEST_P(KvContract, GrowsWhileItIsRead) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    auto kv = TRY(ports.disk.open_kv(directory));
    const std::string large(17 << 20, 'x');
    TRY(kv->commit({{"small", "1"}}));
    TRY(with_tasks([&](TaskGroup& tasks) {
      tasks.spawn([&] {
        while (sleep_for(200us)) EXPECT_EQ(value_of(*kv, "small"), "1");
      });
      return kv->commit({{"first", large}, {"second", large}});
    }));
    kv.reset();
    kv = TRY(ports.disk.open_kv(directory));
    TRY(kv->commit({{"third", "3"}}));
    EXPECT_TRUE(value_of(*kv, "second") == large);
    EXPECT_THAT(keys_from(*kv, ""), ElementsAre("first", "second", "small", "third"));
    return {};
  });
}

TEST_P(KvContract, ConcurrentCommitsApplyWholeAndInOrderEvenIfCancelled) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const auto kv = TRY(ports.disk.open_kv(directory));
    int started = 0;
    TaskGroup group;
    for (int i = 0; i < 8; ++i) {
      group.spawn([&] {
        const std::string value = std::to_string(++started);
        EXPECT_OK(kv->commit({{"a", value}, {"b", value}}));
        std::vector<std::string> values;
        EXPECT_OK(kv->scan("", [&](std::string_view, std::string_view stored) {
          values.emplace_back(stored);
          return true;
        }));
        EXPECT_EQ(values.at(0), values.at(1));
      });
    }
    group.cancel_and_join();
    EXPECT_EQ(value_of(*kv, "a"), "8");
    return {};
  });
}

}  // namespace
}  // namespace restante
