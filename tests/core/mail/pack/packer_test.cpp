#include "core/mail/pack/packer.h"

#include "core/repair/inventory.h"
#include "core/repair/salvage/pack_salvage.h"
#include "core/server/maintenance.h"
#include "scenarios/checks/audit.h"
#include "tests/core/mail/inbox.h"

namespace restante::mail::packer_test {
namespace {

// Counts what is read of the data pool, and written into packs.
class Metered final : public ObjectStore {
 public:
  explicit Metered(ObjectStore& store) : store_(store) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override {
    for (const WriteOp& op : ops)
      packed += op.object.name.starts_with("pack/") && op.data ? op.data->size() : 0;
    return store_.write(ops);
  }
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override {
    for (const ReadOp& op : ops) {
      if (op.object.pool == Pool::data && op.data.length > 0) reads.push_back(op.data.length);
    }
    return store_.read(ops);
  }
  Result<void> sync(Site site) override { return store_.sync(site); }
  Result<Listing> list(const ListOp& op) override { return store_.list(op); }
  Result<void> lock(const LockOp& op) override { return store_.lock(op); }
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override { return store_.watch(object); }
  Result<void> notify(const ObjectId& object) override { return store_.notify(object); }

  std::uint64_t packed = 0;
  std::vector<std::uint64_t> reads;

 private:
  ObjectStore& store_;
};

Result<void> compact(Account& account) {
  Packed done;
  return compact_account(account, done);
}

Result<std::uint64_t> bytes_in_packs(Inbox& inbox) {
  std::uint64_t bytes = 0;
  for (const ObjectId& object : inbox.data_objects()) {
    if (repair::pack_named(object)) bytes += TRY(inbox.world.rados().read({.object = object})).size;
  }
  return bytes;
}

Result<std::set<std::string>> repair_all(Inbox& inbox) {
  std::set<std::string> kinds;
  repair::Report report(true, [&](const repair::Finding& it) { kinds.emplace(it.kind); });
  TRY(server::maintain(inbox.context, {.sweeps = true, .sweep = {.partitions = 1}}, report));
  return kinds;
}

TEST(Packs, APartOfALargeMessageIsOneReadOfItsBlocks) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    const std::string large = inbox.context.ports().random.bytes(6 << 20);
    TRY(inbox.deliver("Subject: small\r\n\r\n"));
    TRY(inbox.deliver(large));
    TRY(compact(inbox.account));
    EXPECT_EQ(inbox.data_objects().size(), 2U);
    const Blob blob = TRY(inbox.messages()).back().blob;
    Metered store(inbox.context.store());
    BlobReader reader = TRY(std::move(BlobReader::open(store, inbox.ref.account, {&blob, 1}).front()));
    std::string part;
    TRY(reader.read({5 << 20, 600'000}, [&](std::string_view piece) { return !part.append(piece).empty(); }));
    EXPECT_TRUE(part == large.substr(5 << 20, 600'000));
    const std::uint64_t block = Limits().block_bytes + 18;
    EXPECT_THAT(store.reads, testing::ElementsAre(block, 2 * block));
    EXPECT_TRUE(TRY(inbox.read(blob)) == large);
    return {};
  });
}

// Mail that does not compress and dies at random is the worst case.
TEST(Packs, InASteadyWorkloadAFifthIsDeadAtMostAndRewritingCostsUnderThreeBytesForEach) {
  const Limits limits{.pack_bytes = 128 << 10, .block_bytes = 32 << 10, .pack_at = 16};
  Inbox::with(limits, [&](Inbox& inbox) {
    Metered store(inbox.context.unchecked_store());
    return Context::with(inbox.context.ports(), store, limits, [&](Context& context) -> Result<void> {
      constexpr std::uint64_t size = 2000;
      constexpr std::uint64_t kept = 960;
      Random& random = context.ports().random;
      Account account(context, inbox.ref.account);
      std::vector<Uid> uids;
      for (std::uint64_t count = 1; count <= 4 * kept; ++count) {
        if (count == 2 * kept) store.packed = 0;
        uids.push_back(TRY(inbox.deliver(random.bytes(size))));
        if (uids.size() > kept) {
          std::swap(random.pick(uids), uids.back());
          TRY(expunge(context, inbox.ref, {uids.back()}, Expunge::for_good));
          uids.pop_back();
        }
        if (count % 20 != 0) continue;
        TRY(sleep_for(1s));
        TRY(pack_new_mail(account));
        TRY(reclaim_dead_bytes(account));
        EXPECT_LE(TRY(bytes_in_packs(inbox)), kept * (size + 100) * 5 / 4) << count;
      }
      const std::uint64_t delivered = 2 * kept * size;
      testing::Test::RecordProperty("percent_rewritten",
                                    static_cast<int>(100 * store.packed / delivered - 100));
      EXPECT_LE(store.packed - delivered, 3 * delivered);
      return {};
    });
  });
}

TEST(Packs, OutlastTheLossOfAllTheirAccountsRecords) {
  Inbox::with({.page_blobs = 2}, [](Inbox& inbox) -> Result<void> {
    const std::set<std::string> sent{"one", "two", "three", "four", "five"};
    for (const std::string& text : sent) TRY(inbox.deliver(text));
    TRY(compact(inbox.account));
    for (const ObjectId& object : inbox.world.rados().list({.space = inbox.ref.account.hex()}).objects)
      TRY(inbox.world.rados().write({.object = object, .remove = true}));
    for (int round = 0; round < 2; ++round) TRY(repair_all(inbox));
    std::set<std::string> found;
    for (const Message& it : TRY(inbox.messages_of(TRY(find_mailbox(inbox.account, "Recovered")))))
      found.insert(TRY(inbox.read(it.blob)));
    EXPECT_EQ(found, sent);
    return {};
  });
}

TEST(Packs, AreNotSweptWhenTheAccountHasForgottenTheirPage) {
  Inbox::with({.page_blobs = 1}, [](Inbox& inbox) -> Result<void> {
    for (const char* text : {"one", "two"}) TRY(inbox.deliver(text));
    TRY(compact(inbox.account));
    TRY(inbox.account.update([](AccountEdit& edit) -> Result<void> {
      edit.header.holder_pages = {edit.header.page = 1};
      return {};
    }));
    EXPECT_THAT(TRY(repair_all(inbox)), testing::Contains("damaged_holders"));
    EXPECT_THAT(TRY(repair_all(inbox)), testing::IsEmpty());
    EXPECT_EQ(inbox.read(TRY(inbox.messages()).back().blob), "two");
    return scenarios::audit_account(inbox.context, inbox.ref.account);
  });
}

TEST(Packs, GoWithTheirAccount) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    for (const char* text : {"one", "two"}) TRY(inbox.deliver(text));
    TRY(expunge(inbox.context, inbox.ref, {1}, Expunge::all));
    TRY(sleep_for(1s));
    TRY(compact(inbox.account));
    EXPECT_EQ(inbox.data_objects().size(), 1U);
    TRY(server::purge(inbox.context, "kim"));
    EXPECT_THAT(inbox.data_objects(), testing::IsEmpty());
    return {};
  });
}

}  // namespace
}  // namespace restante::mail::packer_test
