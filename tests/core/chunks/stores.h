#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/chunks/migration.h"
#include "scenarios/checks/chunk_disk.h"
#include "scenarios/harness/fault_injector.h"
#include "tests/sim/hosts.h"

namespace restante::chunks {

inline Result<void> put(ChunkStore& store, std::string_view bytes) {
  return store.put(std::vector<Chunk>{{Address::of(bytes), bytes}});
}

inline Content get(ChunkStore& store, std::string_view bytes) {
  return store.get(std::vector{Address::of(bytes)}).front();
}

inline Result<void> remove(ChunkStore& store, std::string_view bytes) {
  return store.remove(std::vector{Address::of(bytes)});
}

// Each takes one block as a file.
inline std::vector<std::string> numbered_chunks(std::size_t count) {
  std::vector<std::string> chunks;
  while (chunks.size() < count) chunks.push_back(fmt::format("{:4000}", chunks.size()));
  return chunks;
}

// A store whose chunks are all in LMDB, opened for the migration.
struct Bridge : Pinned {
  explicit Bridge(sim::Process& process, const std::string& root = "/store")
      : self(process), files(process.host().file_system()), disk(process.host(), root) {}

  Result<void> fill(std::span<const std::string> chunks) {
    TRY(self.ports().disk.apply(DiskBatch().make_directory(disk.root())));
    store = TRY(ChunkStore::open(self.ports().disk, disk.root(), {.engine = Engine::lmdb}));
    for (const std::string& bytes : chunks) TRY(put(*store, bytes));
    return reopen();
  }

  Result<void> reopen() {
    store.reset();
    store = TRY(ChunkStore::open(self.ports().disk, disk.root(), options));
    return {};
  }

  Result<void> beside_migration(const std::function<Result<void>(Migration&)>& body,
                                Witnesses* peers = nullptr) {
    Migration migration(self.ports(), *store, disk.root(), options, peers);
    return with_tasks([&](TaskGroup& tasks) {
      tasks.spawn([&] { migration.run(); });
      return body(migration);
    });
  }

  void leave_room_for(std::uint64_t chunks) {
    files.set_capacity(files.used_bytes() + options.reserve_bytes + (16 << 10) + 4096 +
                       chunks * space_for(4000));
  }

  sim::Process& self;
  sim::FileSystem& files;
  scenarios::ChunkDisk disk;
  Options options;
  std::unique_ptr<ChunkStore> store;
};

inline void with_bridge(std::span<const std::string> chunks,
                        const std::function<Result<void>(Bridge&)>& body) {
  simulate_seeds(3, [&](sim::Process& self) -> Result<void> {
    Bridge bridge(self);
    TRY(bridge.fill(chunks));
    return body(bridge);
  });
}

inline Result<void> wait_for(const std::function<bool()>& holds, Duration step = 1ms) {
  for (int tries = 0; !holds(); ++tries) {
    if (tries == 100'000) return fail(Errc::timed_out);
    TRY(sleep_for(step));
  }
  return {};
}

}  // namespace restante::chunks
