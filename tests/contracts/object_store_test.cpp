#include <set>

#include "io/task_group.h"
#include "sim/seeded_random.h"
#include "tests/contracts/object_store_contract.h"

namespace restante {
namespace {

using Action = LockOp::Action;

constexpr Duration patience = 20s;  // For what must come.
constexpr Duration glance = 30ms;   // For what must not.

Result<ObjectId> new_object(ObjectStore& store, Pool pool = Pool::index) {
  const ObjectId object{pool, fresh_namespace(), "object"};
  TRY(store.write_one({.object = object}));
  return object;
}

TEST_P(ObjectStoreContract, TakesTheLongestNamesAndKeysAndNoLonger) {
  with_store([](ObjectStore& store) -> Result<void> {
    ObjectId object{Pool::index, fresh_namespace(), std::string(object_limits::name_bytes, '\xff')};
    object.space.resize(object_limits::name_bytes, 's');
    const std::string key(object_limits::key_bytes, '\xff');
    const KeyValues keys{{key, "value"}};
    const KeyValues xattrs{{std::string(object_limits::xattr_name_bytes, 'x'), "value"}};
    TRY(store.write_one({.object = object, .xattrs = xattrs, .keys = keys}));
    const ReadOp read{
        .object = object, .xattrs = true, .keys = {key}, .scans = {{.prefix = key}, {.after = key}}};
    const ObjectView view = TRY(store.read_one(read));
    EXPECT_EQ(view.xattrs, xattrs);
    EXPECT_EQ(view.keys, keys);
    EXPECT_EQ(view.pages, (std::vector<Page>{{keys, false}, {}}));
    EXPECT_OK(store.lock({object, Action::take, std::string(object_limits::name_bytes, 'h'), 1h}));

    EXPECT_FAILS(Errc::too_large, store.write_one({.object = object, .keys = {{key + "k", ""}}}));
    EXPECT_FAILS(Errc::too_large, store.write_one({.object = {Pool::index, object.space + "s", "n"}}));
    EXPECT_FAILS(Errc::too_large, store.read_one({.object = {Pool::index, "s", object.name + "n"}}));
    return {};
  });
}

TEST_P(ObjectStoreContract, RefusesMalformedRequestsAndServesTheRestOfTheBatch) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object = TRY(new_object(store));
    const ObjectId blob = TRY(new_object(store, Pool::data));
    const auto answers =
        store.write(std::vector<WriteOp>{{.object = blob, .keys = {{"k", "v"}}}, {.object = blob}});
    EXPECT_FAILS(Errc::invalid, answers.at(0));
    EXPECT_OK(answers.at(1));
    EXPECT_TRUE(store.write({}).empty());
    EXPECT_TRUE(store.read({}).empty());
    EXPECT_FAILS(
        Errc::too_large,
        store.write_one({.object = blob, .data = std::string(object_limits::operation_bytes + 1, 'x')}));
    EXPECT_FAILS(Errc::invalid, store.read_one({.object = blob, .keys = {"k"}}));
    EXPECT_FAILS(Errc::invalid, store.read_one({.object = object, .scans = {{.limit = 0}}}));
    EXPECT_FAILS(Errc::invalid, store.read_one({.object = object, .scans = {{.limit = 1025}}}));
    EXPECT_FAILS(Errc::invalid, store.list({.space = ""}));
    EXPECT_FAILS(Errc::invalid, store.list({.limit = 0}));
    EXPECT_FAILS(Errc::invalid, store.lock({object, Action::take, "holder", 0s}));
    EXPECT_FAILS(Errc::invalid, store.lock({object, Action::take, "", 1s}));
    EXPECT_FAILS(Errc::invalid, store.watch({}));
    EXPECT_FAILS(Errc::invalid, store.notify({}));
    return {};
  });
}

TEST_P(ObjectStoreContract, ScansInFullPages) {
  with_store([](ObjectStore& store) -> Result<void> {
    WriteOp write{.object = TRY(new_object(store))};
    for (int i = 0; i < 2048; ++i) write.keys[fmt::format("{:04}", i)] = std::to_string(i);
    TRY(store.write_one(write));
    const ReadOp read{.object = write.object, .scans = {{}, {.after = "1023"}}};
    std::vector<Page> pages = TRY(store.read_one(read)).pages;
    EXPECT_EQ(pages.at(0).entries.size(), 1024U);
    EXPECT_TRUE(pages.at(0).more);
    EXPECT_FALSE(pages.at(1).more);
    pages.at(0).entries.merge(pages.at(1).entries);
    EXPECT_EQ(pages.at(0).entries, write.keys);
    return {};
  });
}

TEST_P(ObjectStoreContract, ReadsLargeDataInRanges) {
  with_store([](ObjectStore& store) -> Result<void> {
    constexpr std::uint64_t mebibyte = 1 << 20;
    const std::string data = sim::SeededRandom(1).bytes(9 * mebibyte);
    const ObjectId object{Pool::data, fresh_namespace(), "large"};
    TRY(store.write_one({.object = object, .data = data}));
    for (const ByteRange range :
         {ByteRange{0, 9 * mebibyte}, ByteRange{(4 * mebibyte) - 1, 2}, ByteRange{mebibyte + 7, 5 * mebibyte},
          ByteRange{(9 * mebibyte) - 3, mebibyte}, ByteRange{9 * mebibyte, 1}}) {
      const ObjectView view = TRY(store.read_one({.object = object, .data = range}));
      EXPECT_EQ(view.size, data.size());
      EXPECT_TRUE(view.data == data.substr(range.offset, range.length)) << "at " << range.offset;
    }
    TRY(store.write_one({.object = object, .remove = true}));
    return {};
  });
}

TEST_P(ObjectStoreContract, OneOfManyRacingWritersWins) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object = TRY(new_object(store));
    const Version version = TRY(store.read_one({.object = object})).version;
    std::vector<std::string> winners;
    in_parallel(16, [&](std::size_t i) {
      const auto answer = store.write_one(
          {.object = object, .guards = {Guard::at_version(version)}, .data = std::to_string(i)});
      EXPECT_OK(tolerate(Errc::conflict, answer));
      if (answer) winners.push_back(std::to_string(i));
    });
    const ObjectView view = TRY(store.read_one({.object = object, .data = {.length = 8}}));
    EXPECT_THAT(winners, ::testing::ElementsAre(view.data));
    return {};
  });
}

TEST_P(ObjectStoreContract, KeyBelowOrdersAsciiAndRefusesOtherBounds) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object = TRY(new_object(store));
    TRY(store.write_one({.object = object, .keys = {{"hex", "0a"}, {"binary", "\x80"}}}));
    const auto below = [&](const char* key, const char* bound) {
      return store.write_one({.object = object, .guards = {Guard::key_below(key, bound)}});
    };
    EXPECT_OK(below("hex", "10"));
    EXPECT_OK(below("hex", "0a0"));
    EXPECT_OK(below("missing", "0"));
    EXPECT_FAILS(Errc::conflict, below("hex", "0a"));
    EXPECT_FAILS(Errc::conflict, below("hex", "09"));
    EXPECT_FAILS(Errc::invalid, below("hex", "\x80"));
    EXPECT_OK(below("binary", "0"));  // What Ceph answers, and the reason for the rule.
    return {};
  });
}

TEST_P(ObjectStoreContract, ListsAllNamespacesWhileEachPageIsRemoved) {
  with_store([](ObjectStore& store) -> Result<void> {
    const std::string prefix = fresh_namespace();
    std::multiset<ObjectId> written;
    for (int i = 0; i < 30; ++i)
      written.insert({Pool::data, prefix + std::to_string(i % 3), std::to_string(i)});
    for (const ObjectId& object : written) TRY(store.write_one({.object = object}));
    std::multiset<ObjectId> listed;
    ListOp op{.pool = Pool::data, .limit = 7};
    do {
      const Listing listing = TRY(store.list(op));
      for (const ObjectId& object : listing.objects) {
        if (!object.space.starts_with(prefix)) continue;
        listed.insert(object);
        TRY(store.write_one({.object = object, .remove = true}));
      }
      op.cursor = listing.cursor.value_or("");
    } while (!op.cursor.empty());
    EXPECT_EQ(listed, written);
    return {};
  });
}

TEST_P(ObjectStoreContract, ALockExpires) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object = TRY(new_object(store));
    TRY(store.lock({object, Action::take, "one", 50ms}));
    TRY(sleep_for(100ms));
    EXPECT_FAILS(Errc::not_found, store.lock({object, Action::renew, "one", 1h}));
    EXPECT_FAILS(Errc::not_found, store.lock({object, Action::release, "one"}));
    EXPECT_OK(store.lock({object, Action::take, "two", 1h}));
    // A renewal sets the lifetime anew, also to a shorter one.
    EXPECT_OK(store.lock({object, Action::renew, "two", 50ms}));
    TRY(sleep_for(100ms));
    EXPECT_OK(store.lock({object, Action::take, "one", 1h}));
    return {};
  });
}

TEST_P(ObjectStoreContract, ANotifyWakesEveryWatchOfItsObjectOnly) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object = TRY(new_object(store));
    const ObjectId other = TRY(new_object(store));
    const Version version = TRY(store.read_one({.object = object})).version;
    const auto first = TRY(store.watch(object));
    const auto second = TRY(store.watch(object));
    const auto bystander = TRY(store.watch(other));
    in_parallel(2, [&](std::size_t i) {
      EXPECT_OK(i == 0 ? first->next(deadline_in(patience)) : store.notify(object));
    });
    EXPECT_OK(second->next(deadline_in(patience)));
    TRY(store.write_one({.object = other}));
    EXPECT_FAILS(Errc::timed_out, bystander->next(deadline_in(glance)));
    const ObjectView view = TRY(store.read_one({.object = object}));
    EXPECT_EQ(view.version, version);
    return {};
  });
}

TEST_P(ObjectStoreContract, WakeUpsMerge) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object = TRY(new_object(store, Pool::data));
    const auto watch = TRY(store.watch(object));
    for (int i = 0; i < 3; ++i) TRY(store.notify(object));
    TRY(sleep_for(200ms));  // A wake-up may trail the answer to its notify.
    EXPECT_OK(watch->next(deadline_in(patience)));
    EXPECT_FAILS(Errc::timed_out, watch->next(deadline_in(glance)));
    TRY(store.notify(object));
    EXPECT_OK(watch->next(deadline_in(patience)));
    return {};
  });
}

TEST_P(ObjectStoreContract, WatchAndNotifyNeedTheObjectButNotEachOther) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object{Pool::index, fresh_namespace(), "late"};
    EXPECT_FAILS(Errc::not_found, store.watch(object));
    EXPECT_FAILS(Errc::not_found, store.notify(object));
    EXPECT_OK(store.write_one({.object = object, .guards = {Guard::absent()}}));
    EXPECT_OK(store.notify(object));
    EXPECT_OK(store.watch(object));
    EXPECT_OK(store.notify(object));
    return {};
  });
}

TEST_P(ObjectStoreContract, RemovalBreaksAWatchForGood) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object = TRY(new_object(store));
    const auto watch = TRY(store.watch(object));
    TRY(store.write_one({.object = object, .remove = true}));
    EXPECT_FAILS(Errc::closed, watch->next(deadline_in(patience)));
    TRY(store.write_one({.object = object}));
    TRY(store.notify(object));
    EXPECT_FAILS(Errc::closed, watch->next(deadline_in(patience)));
    return {};
  });
}

TEST_P(ObjectStoreContract, CancellationEndsAWatchersWaitButNoOtherCall) {
  with_store([](ObjectStore& store) -> Result<void> {
    const ObjectId object = TRY(new_object(store));
    const auto watch = TRY(store.watch(object));
    TaskGroup group;
    group.spawn([&] {
      EXPECT_FAILS(Errc::cancelled, watch->next(never));
      EXPECT_OK(store.write_one({.object = object}));
      EXPECT_OK(store.read_one({.object = object}));
      EXPECT_OK(store.lock({object, Action::take, "holder", 1h}));
      EXPECT_OK(store.watch(object));
      EXPECT_OK(store.notify(object));
    });
    yield();
    group.cancel_and_join();
    EXPECT_OK(watch->next(deadline_in(patience)));
    return {};
  });
}

}  // namespace
}  // namespace restante
