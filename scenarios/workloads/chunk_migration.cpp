// A chunk store is filled on LMDB and then migrates, while clients put, get and remove and copies rot. No
// chunk is lost that had a sound copy, none that was removed comes back, and in the end the disk holds only
// files.

#include "core/chunks/migration.h"
#include "scenarios/checks/chunk_disk.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::chunk_migration_workload {
namespace {

using chunks::Address;
using chunks::ChunkStore;
using chunks::Verdict;

constexpr std::size_t clients = 3;
constexpr std::size_t items_each = 6;  // Enough for a batch with syncs of its own.

struct Item {
  std::string bytes;
  Address address;
  std::set<Verdict> possible{Verdict::absent};
  bool has_rotted = false;

  bool is_stored() const { return possible == std::set{Verdict::good}; }
};

class ChunkMigration : Pinned {
 public:
  explicit ChunkMigration(sim::World& world)
      : world_(world), random_(world.workload()), disk_(world.add_host("node"), "/store") {
    for (Item& item : items_) {
      item.bytes = random_.bytes(16 * draw_magnitude(random_, 9));
      item.address = Address::hash(item.bytes);
    }
    options_ = {.engine = chunks::Engine::lmdb, .reserve_bytes = 16 << 10};
    options_.migration.batch_chunks = draw_magnitude(random_, 4);
    options_.migration.bytes_per_second = random_.one_in(2) ? 0 : draw_magnitude(random_, 8) << 20;
    options_.migration.retention = random_.one_in(2) ? 0us : random_.between(1ms, 16ms);
    options_.migration.second_look = 1ms * draw_magnitude(random_, 4);
    INVARIANT(disk_.host().file_system().create(disk_.root(), true).has_value());
    disk_.host().file_system().sync_everything();
  }

  Result<void> under_nemesis() {
    TRY(fill_lmdb(random_.one_in(2)));
    Nemesis nemesis(world_);
    for (int life = 0; life < 8; ++life) {
      if (!world_.takes_step("life")) continue;

      sim::Process& process = start([&](sim::Process& self, ChunkStore& store) -> Result<void> {
        // Behind the 256 steps that list the shards, where little can go wrong.
        if (!random_.one_in(8)) TRY(store.files().load_index());
        random_.one_in(2) ? nemesis.attach(self)
                          : aim_at(self, {"chunks.mdb.retired.1", "chunks.mdb.retired.1/RETIRED",
                                          "chunks.tmp/2", "chunks.quarantine"});
        return migrate_under_traffic(self, store);
      });
      TRY(process.wait_for_end());
      rot_at_rest();
    }
    nemesis.stop_faults();
    return conclude();
  }

  Result<void> cut_after(std::uint64_t steps) {
    TRY(fill_lmdb(false));
    world_.odds().disk_error = random_.one_in(2) ? 60 : 0;
    bool is_cut = false;
    for (int life = 0; life < 20 && !is_cut && disk_.has_any_environment(); ++life) {
      sim::Process& process = start([this](sim::Process& self, ChunkStore& store) -> Result<void> {
        const std::uint64_t odds = std::exchange(world_.odds().disk_error, 0);
        counts_steps_ = false;
        TRY(store.files().load_index());
        counts_steps_ = true;
        world_.odds().disk_error = odds;
        return migrate_under_traffic(self, store);
      });
      as_soon_as(
          process, [&] { return counts_steps_ && steps-- == 0; },
          [&] {
            is_cut = true;
            disk_.host().power_cut();
          });
      TRY(process.wait_for_end());
      rot_at_rest();
    }
    world_.odds() = {};
    TRY(conclude());
    return is_cut ? Result<void>() : fail(Errc::not_found, "the migration has fewer steps");
  }

 private:
  using Life = std::function<Result<void>(sim::Process&, ChunkStore&)>;

  sim::Process& start(Life life) {
    return disk_.host().start("store", [this, life = std::move(life)](sim::Process& self) {
      const auto store = ChunkStore::open(self.ports().disk, disk_.root(), options_);
      return report_violation(world_, store ? life(self, **store) : std::unexpected(store.error()));
    });
  }

  // A kill leaves the page cache to the next process, whose first answers a power cut then puts to the test.
  void aim_at(sim::Process& process, const std::vector<std::string>& signs) {
    as_soon_as(
        process,
        [this, sign = disk_.root() + "/" + random_.pick(signs)] { return exists(disk_.host(), sign); },
        [&, this] {
          process.after_steps(draw_magnitude(random_, 5) - 1, [&, this] {
            random_.one_in(2) ? process.kill() : disk_.host().power_cut();
            cut_odds_ = 1 << random_.below(5);
          });
        });
  }

  Result<void> fill_lmdb(bool with_crashes) {
    const auto fill = [this](sim::Process&, ChunkStore& store) -> Result<void> {
      for (Item& item : items_) {
        if (!item.is_stored()) TRY(put(store, {&item, 1}));
      }
      return remove(store, std::span(items_).first(random_.between(1, 4)));  // Room for rollback copies.
    };
    if (with_crashes) {
      sim::Process& first = start([](auto&, auto&) { return Result<void>(); });
      aim_at(first, {"chunks/ff", "chunks.mdb.new", "chunks.mdb"});
      TRY(first.wait_for_end());
      TRY(start(fill).wait_for_end());
      cut_odds_ = 0;
    }
    TRY(start(fill).wait_for_end());
    if (!disk_.environment()) return violation("the store has no LMDB environment");
    if (random_.one_in(2)) {
      foreign_ = {{"record-" + std::string(6, '6'), "malformed"}, {Address::hash("it").hex(), "rotten"}};
      disk_.plant_record("fff", "malformed");
      disk_.plant_record(std::string(Address::hash("it").view()), "rotten");
    }
    pinned_bytes_ = disk_.environment()->allocated;
    options_.engine = chunks::Engine::files;
    return {};
  }

  Result<void> migrate_under_traffic(sim::Process& self, ChunkStore& store) {
    chunks::Migration migration(self.ports(), store, disk_.root(), options_);
    TaskGroup migrating;
    migrating.spawn([&] {
      if (sleep_for(random_.between(0ms, 2ms))) migration.run();
      if (world_.strikes("power_cut", cut_odds_)) disk_.host().power_cut();
    });
    const std::uint64_t steps = draw_magnitude(random_, 5);
    in_parallel(clients, [&](std::size_t client) {
      for (std::uint64_t step = 0; step < steps; ++step) {
        if (!takes_step(world_, "client", client)) continue;
        if (!sleep_for(random_.between(0ms, 3ms))) return;
        (void)report_violation(world_,
                               act(store, std::span(items_).subspan(client * items_each, items_each)));
      }
    });
    (void)sleep_for(1ms * draw_magnitude(random_, 6));
    migrating.cancel_and_join();
    return {};
  }

  Result<void> act(ChunkStore& store, std::span<Item> own) {
    if (const auto data = disk_.environment(); data && data->allocated > pinned_bytes_)
      return violation("the environment has grown during the migration");
    const std::span<Item> some = random_.one_in(8) ? own : own.subspan(random_.below(own.size()), 1);
    switch (random_.below(8)) {
      case 0:
        return put(store, some);
      case 1:
        return remove(store, some);
      case 2:
        return rot_and_read(store, some.front());
      default:
        return read(store, some);
    }
  }

  static std::vector<Address> addresses_of(std::span<const Item> items) {
    std::vector<Address> addresses;
    for (const Item& item : items) addresses.push_back(item.address);
    return addresses;
  }

  Result<void> acknowledge(std::span<Item> items, Verdict verdict) {
    for (Item& item : items) {
      item.possible = {verdict};
      item.has_rotted = false;
    }
    if (!random_.one_in(cut_odds_)) return {};
    cut_odds_ = 0;
    disk_.host().power_cut();
    return sleep_for(1s);
  }

  Result<void> put(ChunkStore& store, std::span<Item> items) {
    std::vector<chunks::Chunk> chunks;
    for (Item& item : items) {
      item.possible.insert(Verdict::good);
      chunks.push_back({item.address, item.bytes});
    }
    TRY(store.put(chunks));
    return acknowledge(items, Verdict::good);
  }

  Result<void> remove(ChunkStore& store, std::span<Item> items) {
    for (Item& item : items) {
      item.possible.insert(Verdict::absent);
      if (item.has_rotted) item.possible.insert(Verdict::wrong);  // The sound copy may go first.
    }
    TRY(store.remove(addresses_of(items)));
    return acknowledge(items, Verdict::absent);
  }

  Result<void> read(ChunkStore& store, std::span<const Item> items) {
    const std::vector<Address> addresses = addresses_of(items);
    Result<void> all_read;
    for (std::size_t i = 0;
         const auto& content : random_.one_in(3) ? store.mend(addresses) : store.get(addresses)) {
      const Item& item = items[i++];
      const Verdict verdict = chunks::verdict_of(content);
      if (verdict == Verdict::unreadable) {
        all_read = std::unexpected(content.error());
      } else if (!item.possible.contains(verdict) || content.value_or(item.bytes) != item.bytes) {
        return violation("chunk {} {}", item.address.hex(),
                         content ? "is back" : "is lost: " + content.error().message);
      }
    }
    return all_read;
  }

  // Rot that nobody sees between the verification and the retirement is beyond any design. But once a read
  // has served the chunk from the environment, that must not go before the file is sound again.
  Result<void> rot_and_read(ChunkStore& store, Item& item) {
    if (!item.is_stored() || !disk_.has_sound_file(item.address, item.bytes)) return {};
    disk_.rot_file(item.address, random_);
    item.possible = {Verdict::good, Verdict::wrong, Verdict::absent};
    item.has_rotted = true;
    if (store.get({&item.address, 1}).front()) item.possible = {Verdict::good};
    return {};
  }

  // Of one copy, where the other is safe. No other file may be wrong.
  void rot_at_rest() {
    for (const Item& it : items_) {
      if (!it.has_rotted && disk_.file_of(it.address) && !disk_.has_sound_file(it.address, it.bytes))
        world_.report("a chunk's name is on torn bytes");
    }
    Item& item = random_.pick(items_);
    if (!item.is_stored() || !disk_.has_sound_file(item.address, item.bytes) ||
        !disk_.has_sound_record(item.address, item.bytes))
      return;
    item.has_rotted = true;
    if (!random_.one_in(4)) return disk_.rot_file(item.address, random_);
    disk_.host().file_system().sync_everything();
    std::ranges::fill(disk_.environment()->records.find(item.address.view())->second, '\0');
  }

  Result<void> conclude() {
    cut_odds_ = 0;
    for (int life = 0; life < 2; ++life) {
      if (life > 0 || random_.one_in(2)) disk_.host().power_cut();
      sim::Process& process = start([this](sim::Process& self, ChunkStore& store) -> Result<void> {
        chunks::Migration(self.ports(), store, disk_.root(), options_).run();
        return read(store, items_);
      });
      if (!process.wait_for_end(deadline_in(10s))) return violation("the migration does not end");
      TRY(process.result().value());
    }
    if (disk_.has_any_environment()) return violation("an environment is left");
    for (const auto& [name, bytes] : foreign_) {
      const auto saved = disk_.host().file_system().find_file(disk_.root() + "/chunks.quarantine/" + name);
      if (!saved || (*saved)->bytes != bytes) return violation("the {} record is lost", bytes);
    }
    return {};
  }

  sim::World& world_;
  Random& random_;
  ChunkDisk disk_;
  chunks::Options options_;
  std::array<Item, clients * items_each> items_;
  std::map<std::string, std::string> foreign_;  // By their names in the quarantine.
  std::uint64_t pinned_bytes_ = 0;
  std::uint64_t cut_odds_ = 0;  // Of a power cut right behind an answer.
  bool counts_steps_ = true;
};

}  // namespace

Result<void> direct(Backend, sim::Process& director) {
  return ChunkMigration(director.world()).under_nemesis();
}

Result<void> direct_with_cut(sim::Process& director, std::uint64_t steps) {
  return ChunkMigration(director.world()).cut_after(steps);
}

}  // namespace restante::scenarios::chunk_migration_workload
