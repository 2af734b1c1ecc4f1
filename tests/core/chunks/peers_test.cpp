#include <deque>

#include "core/chunks/access.h"
#include "core/chunks/peers/node.h"
#include "core/chunks/store_owner.h"
#include "tests/core/chunks/stores.h"

namespace restante::chunks::peers {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view shared_key = "0123456789abcdef0123456789abcdef";

// Five nodes in groups of three. The first is on LMDB and the test's own; the others run as servers.
class Group : Pinned {
 public:
  explicit Group(sim::Process& self) : own(self) {
    options.nodes = {{"director", 7000}, {"n1", 7000}, {"n2", 7000}, {"n3", 7000}, {"n4", 7000}};
    options.name = options.nodes[0];
    peer_list = PeerList::of(options).value();
    for (std::size_t i = 1; i < 5; ++i)
      disks.emplace_back(self.world().add_host(options.nodes[i].host), "/store");
    for (const std::string& bytes : numbered_chunks(100)) {
      if (peer_list.is_in_group(0, Address::hash(bytes)) && near.size() < 3) near.push_back(bytes);
      if (!peer_list.is_in_group(0, Address::hash(bytes)) && far.size() < 3) far.push_back(bytes);
    }
  }

  void start(std::size_t peer, const Options& with, std::string_view key = shared_key) {
    if (running[peer] != nullptr) running[peer]->kill();
    running[peer] = &disks[peer - 1].host().start("node", [=](sim::Process& self) -> Result<void> {
      Options settings = with;
      if (settings.name == settings.nodes[0]) settings.name = settings.nodes[peer];
      TRY(self.ports().disk.apply(DiskBatch().remove("/key").create("/key", key)));
      return serve(self.ports(), "/store", {}, settings, [](const auto&) { return WaitQueue().wait(); });
    });
  }

  Result<void> run(const std::function<Result<void>(Node&)>& body) {
    std::vector<std::string> all = near;
    all.insert(all.end(), far.begin(), far.end());
    TRY(own.fill(all));
    TRY(own.self.ports().disk.apply(DiskBatch().create("/key", shared_key)));
    const auto node = TRY(Node::open(own.self.ports(), *own.store, "/store", options));
    for (std::size_t peer = 1; peer < 5; ++peer) start(peer, options);
    return with_tasks([&](TaskGroup& tasks) -> Result<void> {
      tasks.spawn([&] { node->run(); });
      TRY(sleep_for(1s));
      return body(*node);
    });
  }

  std::vector<std::size_t> peers_in_group(const Address& address) const {
    std::vector<std::size_t> found;
    for (std::size_t peer = 1; peer < 5; ++peer) {
      if (peer_list.is_in_group(peer, address)) found.push_back(peer);
    }
    return found;
  }

  // A chunk whose group has two members that are not our neighbours.
  Address distant() const {
    const auto is_stranger = [&](std::size_t peer) {
      return !peer_list.is_in_group(peer, peer_list.own().id);
    };
    const auto found = std::ranges::find_if(far, [&](const std::string& bytes) {
      return std::ranges::count_if(peers_in_group(Address::hash(bytes)), is_stranger) == 2;
    });
    INVARIANT(found != far.end());
    return Address::hash(*found);
  }

  std::vector<std::size_t> strangers() const {
    std::vector<std::size_t> found{1, 2, 3, 4};
    std::erase_if(found, [&](std::size_t peer) { return peer_list.is_in_group(peer, peer_list.own().id); });
    return found;
  }

  Bridge own;
  Options options{.key_file = "/key", .group_size = 3, .round = 1h};
  PeerList peer_list;
  std::vector<std::string> near;
  std::vector<std::string> far;
  std::deque<scenarios::ChunkDisk> disks;
  std::array<sim::Process*, 5> running{};
};

void in_group(const std::function<Result<void>(Group&, Node&)>& body, bool allows_shedding = true) {
  simulate([&](sim::Process& self) {
    Group group(self);
    group.options.allows_shedding = allows_shedding;
    return group.run([&](Node& node) { return body(group, node); });
  });
}

std::string verdict_on(Node& node, const Address& address) {
  return outcome(node.shed_checks().clear({&address, 1}));
}

TEST(Peers, AFullNodeCopiesItsOwnChunksAndShedsTheRestInItsWave) {
  in_group([](Group& it, Node& node) -> Result<void> {
    it.own.leave_room_for(3);
    const auto body = [&](Migration& migration) -> Result<void> {
      const Duration opens = 72h + 24h * node.shed_checks().wave();
      TRY(sleep_for(opens - 1min));
      EXPECT_EQ(migration.progress().phase, Phase::holding);
      EXPECT_OK(it.own.self.ports().disk.lock_volume("/"));
      for (const std::string& bytes : it.far) EXPECT_EQ(get(*it.own.store, bytes), bytes);
      TRY(sleep_for(2min));
      EXPECT_EQ(migration.progress().phase, Phase::finished);
      EXPECT_EQ(migration.progress().chunks_shed, 3);
      return {};
    };
    TRY(it.own.beside_migration(body, &node.shed_checks()));
    for (const std::string& bytes : it.near) EXPECT_EQ(get(*it.own.store, bytes), bytes);
    for (const std::string& bytes : it.far) {
      for (const std::size_t peer : it.peers_in_group(Address::of(bytes)))
        EXPECT_TRUE(it.disks[peer - 1].has_sound_file(Address::of(bytes), bytes));
    }
    return {};
  });
}

TEST(Peers, TheGatesAreAskedAgainAfterTheVerification) {
  in_group([](Group& it, Node& node) -> Result<void> {
    it.own.leave_room_for(3);
    it.own.options.migration = {.bytes_per_second = 4096, .retention = 0s, .hold = 0s, .wave = 0s};
    const auto body = [&](Migration& migration) -> Result<void> {
      TRY(wait_for([&] { return migration.progress().phase == Phase::verifying; }));
      for (const std::size_t peer : it.strangers()) it.running[peer]->kill();
      TRY(sleep_for(1h));
      EXPECT_THAT(migration.progress().obstacle.value().message, HasSubstr("proved by fewer than 2"));
      EXPECT_TRUE(it.own.disk.environment());
      return {};
    };
    return it.own.beside_migration(body, &node.shed_checks());
  });
}

TEST(Peers, EachGateRefusesByItself) {
  in_group([](Group& it, Node& node) -> Result<void> {
    const Address address = it.distant();
    EXPECT_THAT(verdict_on(node, Address::of(it.near[0])), HasSubstr("in the close group"));
    it.running[it.strangers()[0]]->kill();
    EXPECT_EQ(verdict_on(node, address), "ok");
    it.running[it.strangers()[1]]->kill();
    EXPECT_THAT(verdict_on(node, address), HasSubstr("proved by fewer than 2"));

    for (const std::size_t peer : it.strangers()) it.start(peer, it.options);
    it.running[it.peers_in_group(it.peer_list.own().id)[0]]->kill();
    TRY(sleep_for(1s));
    EXPECT_THAT(verdict_on(node, address), HasSubstr("has not confirmed the narrowed commitment"));
    return {};
  });
}

TEST(Peers, AProofEndsWithTheProcessThatGaveIt) {
  in_group([](Group& it, Node& node) -> Result<void> {
    // One peer is slow to fail, and meanwhile a witness that has answered is restarted.
    it.running[it.strangers()[0]]->pause(1h);
    it.own.self.world().after(10s, [&] { it.start(it.strangers()[1], it.options); });
    EXPECT_THAT(verdict_on(node, it.distant()), HasSubstr("proved by fewer"));
    EXPECT_EQ(verdict_on(node, it.distant()), "ok");
    return {};
  });
}

TEST(Peers, NoWitnessHasOtherTermsAnotherKeyOrAnotherName) {
  in_group([](Group& it, Node& node) -> Result<void> {
    const std::size_t peer = it.strangers()[1];
    it.running[it.strangers()[0]]->kill();
    Options other_size = it.options;
    other_size.group_size = 2;
    Options other_name = it.options;
    other_name.name = it.options.nodes[it.peers_in_group(it.peer_list.own().id)[0]];
    other_name.listen = it.options.nodes[peer];
    for (const auto& [options, key, cause] :
         {std::tuple(other_size, shared_key, "another list"),
          {other_name, shared_key, "calls itself"},
          {it.options, "another key, of at least 32 bytes", "another shared key"}}) {
      it.start(peer, options, key);
      TRY(sleep_for(2h));
      EXPECT_THAT(verdict_on(node, it.distant()), HasSubstr("proved by fewer"));
      EXPECT_THAT(node.statuses().at(peer - 1).trouble, HasSubstr(cause));
    }
    return {};
  });
}

TEST(Peers, OneThatBreaksItsCommitmentIsNoWitnessForADay) {
  in_group([](Group& it, Node& node) -> Result<void> {
    const std::size_t peer = it.strangers()[1];
    TRY(sleep_for(2h));
    it.running[it.strangers()[0]]->kill();
    TRY(it.disks[peer - 1].host().file_system().remove(
        fmt::format("/store/chunks/{:02x}/{}", it.distant().shard(), it.distant().hex())));
    EXPECT_THAT(verdict_on(node, it.distant()), HasSubstr("proved by fewer"));
    EXPECT_GT(node.statuses().at(peer - 1).findings["broken_commitment"], 0);
    TRY(sleep_for(20h));
    EXPECT_TRUE(it.disks[peer - 1].file_of(it.distant()));  // From a neighbour.
    EXPECT_THAT(verdict_on(node, it.distant()), HasSubstr("proved by fewer"));
    TRY(sleep_for(5h));
    EXPECT_EQ(verdict_on(node, it.distant()), "ok");
    return {};
  });
}

TEST(Peers, OneSwitchAllowsSheddingAndExcusesAChunkThatIsNotHeld) {
  for (const bool allows : {true, false}) {
    const auto body = [&](Group& it, Node& node) -> Result<void> {
      const std::size_t peer = it.strangers()[0];
      TRY(sleep_for(30h));
      EXPECT_TRUE(node.statuses().at(peer - 1).is_witness);
      sim::FileSystem& full = it.disks[peer - 1].host().file_system();
      full.set_capacity(full.used_bytes());
      for (const std::string& bytes : numbered_chunks(100)) TRY(put(*it.own.store, bytes));
      TRY(sleep_for(10h));
      PeerStatus status = node.statuses().at(peer - 1);
      EXPECT_GT(status.findings["not_held"], 0);
      EXPECT_EQ(status.is_witness, allows);
      EXPECT_EQ(node.shed_checks().narrow({}).has_value(), allows);
      return {};
    };
    in_group(body, allows);
  }
}

// The addresses that it checks, over all its pages.
Result<std::vector<Address>> verify_all(StoreOwner& owner) {
  std::vector<Address> checked;
  for (Command command{.verb = Command::Verb::verify};; command.address = checked.back()) {
    const Outcome page = TRY(owner.execute(command));
    if (page.addresses.empty()) return checked;
    checked.insert(checked.end(), page.addresses.begin(), page.addresses.end());
    EXPECT_TRUE(std::ranges::all_of(page.flaws, &Flaw::is_repaired));
  }
}

// A peer's audit may find the rot first, and then the file is in the quarantine until the next round.
TEST(Peers, VerifyRepairsChunksThatWereSetAsideBeforeItCame) {
  in_group([](Group& it, Node& node) -> Result<void> {
    ChunkStore& store = *it.own.store;
    TRY(it.own.beside_migration([](Migration& migration) {
      return wait_for([&] { return migration.progress().phase == Phase::finished; }, 1min);
    }));
    for (const std::string& bytes : numbered_chunks(400)) TRY(put(store, bytes));
    TRY(sleep_for(2h));
    const std::vector<Address> all = TRY(store.page({}, 1000));
    std::vector<Address> rotten;
    for (std::size_t i = 0; i < all.size(); i += 7) rotten.push_back(all[i]);
    for (const Address& address : rotten) it.own.disk.rot_file(address, it.own.self.world().workload());
    store.mend(rotten);
    EXPECT_EQ(store.damaged(), rotten);

    StoreOwner owner(it.own.self.ports(), store, "/store", it.own.options, &node);
    EXPECT_TRUE(TRY(verify_all(owner)) == all);
    EXPECT_EQ(TRY(store.damaged()).size(), 0);
    return {};
  });
}

TEST(Peers, WavesSplitAGroup) {
  simulate([](sim::Process& self) -> Result<void> {
    Bridge bridge(self);
    TRY(bridge.fill({}));
    Options options;
    for (std::uint16_t port = 1; port <= 64; ++port) options.nodes.push_back({"node", port});
    std::map<unsigned, int> waves;
    for (const Endpoint& name : options.nodes) {
      options.name = name;
      ++waves[Node(self.ports(), *bridge.store, options, TRY(PeerList::of(options)), SigningKey({}), {})
                  .shed_checks()
                  .wave()];
    }
    EXPECT_EQ(waves.size(), 4);
    for (const auto& [wave, nodes] : waves) EXPECT_LT(nodes, 26);
    return {};
  });
}

TEST(Commitment, IsVoidOnceChanged) {
  const SigningKey key(Address::hash("seed"));
  const std::vector address{Address::hash("abc")};
  AddressSet addresses;
  addresses.insert(address[0]);
  Commitment commitment = Commitment::to(addresses, "node", key);
  EXPECT_TRUE(commitment.is_signed_by(key.public_key()));
  EXPECT_FALSE(commitment.is_signed_by(SigningKey({}).public_key()));
  EXPECT_TRUE(commitment.names(address[0].shard(), address));
  EXPECT_FALSE(commitment.names(address[0].shard(), {}));
  commitment.shards.clear();
  EXPECT_FALSE(commitment.is_signed_by(key.public_key()));
}

}  // namespace
}  // namespace restante::chunks::peers
