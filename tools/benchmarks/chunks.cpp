// Measures the chunk store beside the plainest way to do the same work, in one run and with a warm page
// cache.

#include <dirent.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "core/chunks/access.h"
#include "core/chunks/chunk_store.h"
#include "io/text.h"
#include "real/machine.h"

namespace restante::chunks {
namespace {

constexpr std::size_t rounds = 5;
constexpr std::size_t filled_at_once = 20'000;

Result<double> seconds_for(const std::function<Result<void>()>& work) {
  const auto began = std::chrono::steady_clock::now();
  TRY(work());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::size_t heap_bytes() { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; }

Result<void> fill_lmdb(const Ports& ports, const std::string& root, std::size_t count, std::size_t bytes) {
  const auto store = TRY(ChunkStore::open(ports.disk, root, {.engine = Engine::lmdb}));
  const std::string noise = ports.random.bytes(bytes);
  for (std::size_t first = 0; first < count; first += filled_at_once) {
    std::vector<std::string> contents(std::min(filled_at_once, count - first), noise);
    std::vector<Chunk> chunks;
    chunks.reserve(contents.size());
    for (std::string& content : contents) {
      content.replace(0, 16, codec::sortable(first + chunks.size()));
      chunks.push_back({Address::hash(content), content});
    }
    TRY(store->put(chunks));
  }
  return {};
}

Result<void> walk_names(const Shards& shards, std::size_t count) {
  std::size_t names = 0;
  for (unsigned shard = 0; shard < shard_count; ++shard) {
    DIR* directory = ::opendir(shards.directory(shard).c_str());
    if (directory == nullptr) return real::system_failure(shards.directory(shard));
    while (::readdir(directory) != nullptr) ++names;  // NOLINT(concurrency-mt-unsafe): the stream is ours.
    ::closedir(directory);
  }
  if (names == count + 2UZ * shard_count) return {};
  return fail(Errc::corrupt, "the walk has found other names than were put");
}

Result<void> compare_migration(const Ports& ports, const std::string& root) {
  ::sync();
  const double migrating = TRY(seconds_for([&] {
    return with_control(ports, root, {}, Purpose::migrate, [](const Control& control) -> Result<void> {
      const Progress progress = TRY(migrate_now(control, 0, [](const Progress&) {}));
      if (progress.obstacle) return std::unexpected(*progress.obstacle);
      ::sync();
      return {};
    });
  }));
  const double copying = TRY(seconds_for([&]() -> Result<void> {
    const Programs::Exit exit =
        TRY(ports.programs.run({"cp", "-r", root + "/chunks", root + "/copy"}, "", never));
    if (exit.status != 0) return fail(Errc::io, exit.output);
    ::sync();
    return {};
  }));
  fmt::print("migrate {:.2f} s, cp -r and sync {:.2f} s, ratio {:.2f}\n", migrating, copying,
             migrating / copying);
  return {};
}

Result<void> compare_opening(const Ports& ports, const std::string& root, std::size_t count) {
  std::vector<double> opening;
  std::vector<double> walking;
  std::size_t index_bytes = 0;
  while (opening.size() < rounds) {
    walking.push_back(TRY(seconds_for([&] { return walk_names(Shards(ports.disk, root), count); })));
    std::unique_ptr<ChunkStore> store;
    opening.push_back(TRY(seconds_for([&]() -> Result<void> {
      store = TRY(ChunkStore::open(ports.disk, root, {}));
      return store->files().load_index();
    })));
    if (store->files().names().size() != count) return fail(Errc::corrupt, "the index is incomplete");
    const std::size_t with_store = heap_bytes();
    store.reset();
    index_bytes = with_store - heap_bytes();
  }
  fmt::print("open and index {:.1f} ms, bare walk {:.1f} ms, ratio {:.2f}\n", 1000 * median(opening),
             1000 * median(walking), median(opening) / median(walking));
  fmt::print("index {:.1f} bytes a chunk\n", static_cast<double>(index_bytes) / static_cast<double>(count));
  return {};
}

Result<void> measure(const Ports& ports, const std::string& root, std::size_t count, std::size_t bytes) {
  TRY(ports.disk.apply(DiskBatch().make_directory(root)));
  if (!TRY(ports.disk.list(root)).empty()) return fail(Errc::exists, root + " is not empty");
  TRY(fill_lmdb(ports, root, count, bytes));
  TRY(compare_migration(ports, root));
  return compare_opening(ports, root, count);
}

}  // namespace
}  // namespace restante::chunks

int main(int argc, char** argv) {
  using namespace restante;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto number = [&](std::size_t place) {
    return parse_number<std::size_t>(arguments[place]).value_or(0);
  };
  if (arguments.size() != 3 || number(1) == 0 || number(2) < 16) {
    fmt::print(stderr, "usage: restante-chunk-bench NEW_DIR CHUNKS BYTES_EACH\n");
    return EX_USAGE;
  }
  real::WorkerPool pool(2);  // As many as a command has.
  real::Machine machine(pool);
  Result<void> result;
  machine.loop().run([&] { result = chunks::measure(machine.ports(), arguments[0], number(1), number(2)); });
  if (!result) fmt::print(stderr, "{}\n", result.error().message);
  return result ? EX_OK : EX_SOFTWARE;
}
