// Nodes on LMDB, most too full for both copies, migrate among peers that crash, are cut off, rot and lie. A
// node gives up a chunk only where enough of its close group really hold it. Once the faults end and disks
// are added, every migration ends, and each honest node holds all chunks of its groups.

#include "core/chunks/access.h"
#include "core/chunks/peers/peer_list.h"
#include "scenarios/checks/chunk_disk.h"
#include "scenarios/fakes/lying_peer.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::chunk_group_workload {
namespace {

using chunks::Address;
using chunks::peers::PeerList;

constexpr Duration round = 20s;

struct Member {
  ChunkDisk disk;
  chunks::peers::Options options;
  bool lies = false;
  std::set<Address> began_with;
  std::set<Address> rotted;
  std::string key;
};

class ChunkGroup : Pinned {
 public:
  explicit ChunkGroup(sim::World& world) : world_(world), random_(world.workload()) {
    chunks::peers::Options peers{
        .key_file = "/shared.key", .round = round, .distrust = 3 * round, .patience = 2s};
    for (auto count = random_.between(3, 5); peers.nodes.size() < count;)
      peers.nodes.push_back({fmt::format("node{}", peers.nodes.size()),
                             static_cast<std::uint16_t>(random_.between(1000, 9000))});
    peers.group_size = random_.between(2, peers.nodes.size() - 1);
    for (const Endpoint& node : peers.nodes) {
      peers.name = node;
      members_.push_back({.disk = {world.add_host(node.host), "/store"}, .options = peers});
    }
    peer_list_ = PeerList::of(peers).value();
    random_.pick(members_).lies = random_.one_in(2);

    options_.reserve_bytes = 16 << 10;
    options_.migration = {.retention = random_.between(0s, round),
                          .hold = random_.between(0s, round),
                          .wave = random_.between(0s, round),
                          .second_look = round};
    for (auto count = random_.between(4, 10); count > 0; --count) {
      const std::string bytes = random_.bytes(64 * draw_magnitude(random_, 6));
      chunks_[Address::hash(bytes)] = bytes;
    }
  }

  Result<void> run() {
    for (Member& member : members_) TRY(furnish(member));
    Nemesis nemesis(world_);
    return with_tasks([&](TaskGroup& supervisors) -> Result<void> {
      for (Member& member : members_) supervisors.spawn([&] { supervise(member, nemesis); });
      for (int step = 0; step < 8; ++step) {
        if (!world_.takes_step("trouble")) continue;

        TRY(sleep_for(random_.between(0s, 2 * round)));
        if (random_.one_in(4)) rot_one();
        if (random_.one_in(4)) partition(random_.pick(members_).disk.host());
      }
      nemesis.stop_faults();
      faults_have_stopped_ = true;
      for (const Member& member : members_) {
        member.disk.host().file_system().set_capacity(sim::FileSystem::roomy);
        member.disk.host().power_cut();
      }
      return wait_until_whole();
    });
  }

 private:
  std::size_t place_of(const Member& member) const {
    return static_cast<std::size_t>(&member - members_.data());
  }
  bool is_in_group(const Member& member, const Address& address) const {
    return peer_list_.is_in_group(place_of(member), address);
  }
  bool holds(const Member& member, const Address& address) const {
    const std::string& bytes = chunks_.at(address);
    return member.disk.has_sound_file(address, bytes) || member.disk.has_sound_record(address, bytes);
  }

  // Each chunk begins on at least one honest node, so some are the last copy, far from their group.
  Result<void> furnish(Member& member) {
    std::uint64_t own_space = 0;
    sim::Process& process = member.disk.host().start("furnish", [&](sim::Process& self) -> Result<void> {
      TRY(self.ports().disk.apply(
          DiskBatch().create(member.options.key_file, "a key that all the nodes of this group share")));
      const chunks::Options options{.engine = chunks::Engine::lmdb};
      return with_control(self.ports(), member.disk.root(), options, chunks::Purpose::add,
                          [&](const auto& control) -> Result<void> {
                            for (const auto& [address, bytes] : chunks_) {
                              const bool is_new =
                                  std::ranges::none_of(members_, [&, &it = address](const Member& other) {
                                    return other.began_with.contains(it);
                                  });
                              const bool is_last = std::ranges::all_of(
                                  std::span(members_).subspan(place_of(member) + 1), &Member::lies);
                              if (member.lies || (random_.one_in(2) && !(is_new && is_last))) continue;
                              TRY(control({.verb = chunks::Command::Verb::put, .bytes = bytes}));
                              member.began_with.insert(address);
                              own_space += is_in_group(member, address) ? 4352 : 0;
                            }
                            return {};
                          });
    });
    TRY(process.wait_for_end());
    sim::FileSystem& files = member.disk.host().file_system();
    files.sync_everything();
    if (!random_.one_in(4))
      files.set_capacity(files.used_bytes() + (36 << 10) + own_space + random_.between(0, 12 << 10) - 2048);
    return process.result().value();
  }

  void supervise(Member& member, Nemesis& nemesis) {
    std::vector<Address> addresses;
    addresses.reserve(chunks_.size());
    for (const auto& [address, bytes] : chunks_) addresses.push_back(address);
    const auto main = [&, addresses](sim::Process& self) -> Result<void> {
      if (member.lies) return lie_to_peers(self, member.options, addresses);
      if (member.key.empty() && !faults_have_stopped_ && world_.strikes("power_cut", 4))
        as_soon_as(
            self, [&] { return exists(member.disk.host(), "/store/chunks.key"); },
            [&] { member.disk.host().power_cut(); });
      return report_violation(
          world_,
          chunks::serve(self.ports(), member.disk.root(), options_, member.options,
                        [&](const auto&) -> Result<void> {
                          const std::string key =
                              TRY(member.disk.host().file_system().find_file("/store/chunks.key"))->bytes;
                          if (!member.key.empty() && key != member.key)
                            return violation("a node's key has changed");
                          member.key = key;
                          if (member.disk.environment())
                            as_soon_as(
                                self, [&] { return !member.disk.environment(); },
                                [&] { (void)report_violation(world_, judge_retirement(member)); });
                          if (random_.one_in(2)) nemesis.attach(self);
                          return tolerate(Errc::cancelled, WaitQueue().wait());
                        }));
    };
    while (member.disk.host().start("node", main).wait_for_end() &&
           sleep_for(random_.between(0s, faults_have_stopped_ ? 1s : round))) {
    }
  }

  Result<void> judge_retirement(const Member& member) const {
    for (const Address& address : member.began_with) {
      if (holds(member, address) || member.rotted.contains(address)) continue;
      if (is_in_group(member, address)) return violation("a node sheds {}, of its own group", address.hex());
      const auto copies = std::ranges::count_if(members_, [&](const Member& other) {
        return is_in_group(other, address) &&
               (holds(other, address) || other.rotted.contains(address) ||
                (other.began_with.contains(address) && other.disk.has_any_environment()));
      });
      if (std::cmp_less(copies, peer_list_.group_size() - 1))
        return violation("a node sheds {}, of which its group has {} copies", address.hex(), copies);
    }
    return {};
  }

  // Once for each chunk, and only where another of its group began with it.
  void rot_one() {
    Member& member = random_.pick(members_);
    for (const auto& [address, bytes] : chunks_) {
      const auto has_rotted = [&, &it = address](const Member& other) { return other.rotted.contains(it); };
      const auto has_spare = [&, &it = address](const Member& other) {
        return &other != &member && is_in_group(other, it) && other.began_with.contains(it);
      };
      if (!member.disk.has_sound_file(address, bytes) || !is_in_group(member, address) ||
          std::ranges::any_of(members_, has_rotted) || std::ranges::none_of(members_, has_spare))
        continue;
      member.rotted.insert(address);
      return member.disk.rot_file(address, random_);
    }
  }

  void partition(sim::Host& host) {
    const Duration until = world_.elapsed() + random_.between(0s, 3 * round);
    world_.note(host.name(), "fault: a partition");
    if (!random_.one_in(4)) host.partition().mute_until = until;
    if (!random_.one_in(4)) host.partition().deaf_until = until;
  }

  Result<void> check_whole(const Member& member) {
    if (member.disk.has_any_environment())
      return violation("the migration of {} does not end", member.disk.host().name());
    for (const auto& [address, bytes] : chunks_) {
      if (!is_in_group(member, address) || member.disk.has_sound_file(address, bytes)) continue;
      // Rot is found by reading.
      sim::Process& process = member.disk.host().start("get", [&, it = address](sim::Process& self) {
        return with_control(
            self.ports(), member.disk.root(), options_, chunks::Purpose::look, [&](const auto& control) {
              return tolerate(Errc::not_found, control({.verb = chunks::Command::Verb::get, .address = it}));
            });
      });
      TRY(process.wait_for_end());
      return violation("{} lacks the chunk {}", member.disk.host().name(), address.hex());
    }
    return {};
  }

  Result<void> wait_until_whole() {
    Result<void> verdict;
    for (int tries = 0; tries < 20; ++tries) {
      TRY(sleep_for(round / 2));
      verdict = {};
      for (const Member& member : members_) {
        if (Result<void> whole = member.lies ? Result<void>() : check_whole(member); !whole)
          verdict = std::move(whole);
      }
      if (verdict) break;
    }
    return verdict;
  }

  sim::World& world_;
  Random& random_;
  std::vector<Member> members_;  // In the peer list's order.
  PeerList peer_list_;
  chunks::Options options_;
  std::map<Address, std::string> chunks_;
  bool faults_have_stopped_ = false;
};

}  // namespace

Result<void> direct(Backend, sim::Process& director) { return ChunkGroup(director.world()).run(); }

}  // namespace restante::scenarios::chunk_group_workload
