#include "core/chunks/file_store.h"

#include <fmt/core.h>

namespace restante::chunks {
namespace {

constexpr std::string_view layout = "restante chunks 1: 256 shards by the last byte of a BLAKE3 address\n";
constexpr unsigned shard_count = 256;

// Up to here each file gets its own syncs. Beyond it, two syncs of the whole file system cost less.
constexpr std::size_t few = 4;

}  // namespace

FileStore::FileStore(Disk& disk, std::string root, std::unique_ptr<FileLock> lock)
    : disk_(disk),
      root_(std::move(root)),
      staging_(root_ + "/chunks.tmp"),
      marker_(root_ + "/chunks.layout"),
      lock_(std::move(lock)) {}

Result<std::unique_ptr<FileStore>> FileStore::open(Disk& disk, std::string root) {
  std::unique_ptr<FileLock> lock = TRY(disk.lock(root + "/lock"));
  auto store = std::make_unique<FileStore>(disk, std::move(root), std::move(lock));
  const Result<void> checked = store->check_layout();
  TRY(tolerate(Errc::not_found, checked));
  TRY(store->empty_staging());
  if (!checked) TRY(store->create_layout());
  // Also for a marker that a killed process left in the page cache.
  TRY(disk.apply(DiskBatch().sync_directory(store->root_)));
  return store;
}

Result<void> FileStore::check_layout() {
  const std::string found = TRY(disk_.read_one({.path = marker_, .length = 200}));
  if (found == layout) return {};
  return fail(Errc::unsupported, fmt::format("{} names a layout that this program does not know", marker_));
}

Result<void> FileStore::create_layout() {
  const std::string draft = staging_ + "/layout";
  DiskBatch batch;
  batch.make_directory(root_ + "/chunks");
  for (unsigned shard = 0; shard < shard_count; ++shard) {
    batch.make_directory(shard_path(static_cast<unsigned char>(shard)));
  }
  batch.create(draft, layout).sync_file_system(root_).rename(draft, marker_);
  return disk_.apply(batch);
}

Result<void> FileStore::empty_staging() {
  TRY(disk_.apply(DiskBatch().make_directory(staging_)));
  DiskBatch batch;
  for (const DirectoryEntry& entry : TRY(disk_.list(staging_))) batch.remove(staging_ + "/" + entry.name);
  return disk_.apply(batch);
}

Result<void> FileStore::put(std::span<const Chunk> chunks) {
  const bool one_by_one = chunks.size() <= few;
  std::vector<std::string> drafts;
  DiskBatch batch;
  for (const Chunk& chunk : chunks) {
    if (chunk.bytes.size() > max_chunk_bytes) return fail(Errc::too_large, "a chunk holds at most 4 MiB");
    batch.create(drafts.emplace_back(fmt::format("{}/{}", staging_, ++files_staged_)), chunk.bytes);
    if (one_by_one) batch.sync_file(drafts.back());
  }
  if (!one_by_one) batch.sync_file_system(root_);
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    batch.rename(drafts[i], path_of(chunks[i].address));
    if (one_by_one) batch.sync_directory(shard_of(chunks[i].address));
  }
  if (!one_by_one) batch.sync_file_system(root_);

  Result<void> published = disk_.apply(batch);
  if (!published) {
    // On a full disk the drafts hold space that others need now. What stays goes at the next open.
    DiskBatch tidy;
    for (std::string& draft : drafts) tidy.remove(std::move(draft));
    (void)disk_.apply(tidy);
  }
  return published;
}

std::vector<Result<std::string>> FileStore::get(std::span<const Address> addresses) {
  std::vector<FileRange> files;
  for (const Address& address : addresses) {
    files.push_back({.path = path_of(address), .length = max_chunk_bytes + 1});
  }
  std::vector<Result<std::string>> contents = disk_.read(files);
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (contents[i] && Address::of(*contents[i]) != addresses[i]) {
      contents[i] = fail(Errc::corrupt, files[i].path + " does not match its address");
    }
  }
  return contents;
}

Result<void> FileStore::remove(std::span<const Address> addresses) {
  const bool one_by_one = addresses.size() <= few;
  DiskBatch batch;
  for (const Address& address : addresses) {
    batch.remove(path_of(address));
    if (one_by_one) batch.sync_directory(shard_of(address));
  }
  if (!one_by_one) batch.sync_file_system(root_);
  return disk_.apply(batch);
}

Result<std::set<Address>> FileStore::list(std::uint8_t part) {
  std::set<Address> addresses;
  for (unsigned shard = part; shard < shard_count; shard += 16) {
    const std::string directory = shard_path(static_cast<unsigned char>(shard));
    for (const DirectoryEntry& entry : TRY(disk_.list(directory))) {
      const std::optional<Address> address = Address::from_hex(entry.name);
      if (address && shard_of(*address) == directory) addresses.insert(*address);
    }
  }
  return addresses;
}

Result<bool> FileStore::is_empty() {
  for (unsigned shard = 0; shard < shard_count; ++shard) {
    if (!TRY(disk_.list(shard_path(static_cast<unsigned char>(shard)))).empty()) return false;
  }
  return true;
}

std::string FileStore::shard_path(unsigned char shard) const {
  return fmt::format("{}/chunks/{:02x}", root_, shard);
}

std::string FileStore::shard_of(const Address& address) const {
  return shard_path(static_cast<unsigned char>(address.bytes.back()));
}

std::string FileStore::path_of(const Address& address) const {
  return shard_of(address) + "/" + address.hex();
}

}  // namespace restante::chunks
