#include "core/chunks/file_store.h"

#include <fmt/core.h>

#include "core/chunks/drafts.h"
#include "io/task_group.h"

namespace restante::chunks {
namespace {

constexpr std::string_view layout = "restante chunks 1: 256 shards by the last byte of a BLAKE3 address\n";

constexpr const char* staging_name = "chunks.tmp";

// Up to here each file gets its own syncs. Beyond it, two syncs of the whole file system cost less.
constexpr std::size_t few = 4;

// Many files are read and hashed on several cores.
constexpr std::size_t files_in_share = 64;
constexpr std::size_t shares_at_once = 4;

}  // namespace

FileStore::FileStore(Disk& disk, std::string root, std::unique_ptr<FileLock> lock)
    : disk_(disk),
      root_(std::move(root)),
      marker_(root_ + "/chunks.layout"),
      lock_(std::move(lock)),
      shards_(disk, root_),
      quarantine_(disk, root_),
      reserve_(disk, root_) {}

Result<std::unique_ptr<FileStore>> FileStore::open(Disk& disk, std::string root) {
  std::unique_ptr<FileLock> lock = TRY(disk.lock(root + "/lock"));
  auto store = std::make_unique<FileStore>(disk, std::move(root), std::move(lock));
  const Result<void> checked = store->check_layout();
  TRY(tolerate(Errc::not_found, checked));
  TRY(make_empty_directory(disk, store->root_, staging_name));
  if (!checked || !TRY(store->shards_.check(store->strangers_))) {
    TRY(store->create_layout());
    TRY(store->shards_.check(store->strangers_ = {}));
  }
  // Also for names that a killed process left in the page cache.
  DiskBatch names;
  for (const std::string& directory : {store->root_, store->shards_.top()}) names.sync_directory(directory);
  TRY(disk.apply(names));
  TRY(store->quarantine_.load());
  store->doubts_ = store->quarantine_.addresses();
  return store;
}

Result<void> FileStore::check_layout() {
  const std::string found = TRY(disk_.read_one({.path = marker_, .length = 200}));
  if (found == layout) return {};
  return fail(Errc::unsupported, fmt::format("{} names a layout that this program does not know", marker_));
}

Result<void> FileStore::create_layout() {
  const std::string draft = new_draft();
  DiskBatch batch;
  shards_.create(batch);
  batch.create(draft, layout).sync_file_system(root_).rename(draft, marker_);
  return disk_.apply(batch);
}

std::string FileStore::new_draft() { return fmt::format("{}/{}/{}", root_, staging_name, ++files_staged_); }

Result<void> FileStore::put(std::span<const Chunk> chunks, std::uint64_t keep_free) {
  for (const Chunk& chunk : chunks) {
    if (chunk.bytes.size() > max_chunk_bytes) return fail(Errc::too_large, "a chunk holds at most 4 MiB");
  }
  const std::vector<Address> addresses = addresses_of(chunks);
  std::vector<std::string> drafts(chunks.size());
  std::uint64_t space = 0;
  for (std::size_t i = 0; const Content& found : read(addresses)) {
    if (found != chunks[i].bytes) {
      drafts[i] = new_draft();
      space += space_for(chunks[i].bytes.size());
    }
    // A rename does not replace a directory.
    if (failed_with(found, Errc::invalid)) TRY(tolerate(Errc::not_found, set_aside(addresses[i])));
    ++i;
  }
  const Result<void> made = shards_.make_those_of(addresses);
  if (failed_with(made, Errc::outcome_unknown)) all_syncs_ = made;
  TRY(made);
  TRY(reserve_.spend(space, keep_free, [&] { return publish(chunks, drafts); }));
  return settle(addresses, true);
}

// A chunk without a draft has its file. It gets the syncs too, which whoever wrote it may not have lived to
// do.
Result<void> FileStore::publish(std::span<const Chunk> chunks, std::span<const std::string> drafts) {
  const bool one_by_one = chunks.size() <= few;
  DiskBatch batch;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    if (!drafts[i].empty()) batch.create(drafts[i], chunks[i].bytes);
    if (one_by_one) batch.sync_file(drafts[i].empty() ? shards_.path_of(chunks[i].address) : drafts[i]);
  }
  if (!one_by_one) batch.sync_file_system(root_);
  Result<void> published = apply(std::exchange(batch, {}));

  for (std::size_t i = 0; i < chunks.size(); ++i) {
    if (!drafts[i].empty()) batch.rename(drafts[i], shards_.path_of(chunks[i].address));
    if (one_by_one) batch.sync_directory(shards_.directory(chunks[i].address.shard()));
  }
  if (!one_by_one) batch.sync_file_system(root_);
  if (published) published = apply(batch);

  if (!published) {
    // On a full disk the drafts hold space that others need now. What stays goes at the next open.
    DiskBatch tidy;
    for (const std::string& draft : drafts) {
      if (!draft.empty()) tidy.remove(draft);
    }
    (void)disk_.apply(tidy);
  }
  return published;
}

// A failed sync of the file system can have spoilt any batch's drafts, whose own sync then succeeds.
Result<void> FileStore::apply(const DiskBatch& batch) {
  TRY(all_syncs_);
  Result<void> applied = disk_.apply(batch);
  if (failed_with(applied, Errc::outcome_unknown)) all_syncs_ = applied;
  return all_syncs_ ? applied : all_syncs_;
}

Result<void> FileStore::settle(std::span<const Address> addresses, bool have_files) {
  for (const Address& address : addresses) {
    TRY(quarantine_.release(address));
    index_.note(address, have_files);
    doubts_.erase(address);
  }
  return {};
}

std::vector<Content> FileStore::read(std::span<const Address> addresses) {
  std::vector<FileRange> files;
  files.reserve(addresses.size());
  for (const Address& address : addresses)
    files.push_back({.path = shards_.path_of(address), .length = max_chunk_bytes + 1, .follows_link = false});
  return disk_.read(files);
}

std::vector<Content> FileStore::get(std::span<const Address> addresses) {
  std::vector<Content> contents(addresses.size());
  const auto get_share = [&](std::size_t number) -> Result<void> {
    const std::size_t first = number * files_in_share;
    const auto share = addresses.subspan(first, std::min(files_in_share, addresses.size() - first));
    const auto found = std::span(contents).subspan(first, share.size());
    std::ranges::move(read(share), found.begin());
    for (Content& content : found) {
      if (failed_with(content, Errc::invalid)) content.error().code = Errc::corrupt;
    }
    check_hashes(share, found, [this](const Address& address) { return shards_.path_of(address); });
    return {};
  };
  (void)for_each_index((addresses.size() + files_in_share - 1) / files_in_share, shares_at_once, get_share);
  return contents;
}

std::vector<Content> FileStore::check(std::span<const Address> addresses) {
  std::vector<Content> contents = get(addresses);
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const bool was_never_there =
        verdict_of(contents[i]) == Verdict::absent && !names().contains(addresses[i]);
    if (!contents[i] && !was_never_there) doubts_.insert(addresses[i]);
  }
  return contents;
}

Result<void> FileStore::remove(std::span<const Address> addresses) {
  const bool one_by_one = addresses.size() <= few && shards_.has_all_of(addresses);
  DiskBatch batch;
  for (const Address& address : addresses) {
    index_.note(address, false);  // A failure may leave the file or not, and either way it is not claimed.
    batch.remove(shards_.path_of(address));
    if (one_by_one) batch.sync_directory(shards_.directory(address.shard()));
  }
  if (!one_by_one) batch.sync_file_system(root_);
  TRY(apply(batch));
  return settle(addresses, false);
}

Result<void> FileStore::set_aside(const Address& address) {
  const std::string path = shards_.path_of(address);
  // What is no regular file may hold other things, so it is not thrown away with the chunk.
  const bool is_file = !failed_with(read({&address, 1}).front(), Errc::invalid);
  TRY(quarantine_.take(path, is_file ? address.hex() : "not-a-file-" + address.hex()));
  index_.note(address, false);
  doubts_.insert(address);
  return {};
}

Result<void> FileStore::keep_in_quarantine(const std::string& path, const std::string& name) {
  TRY(quarantine_.take(path, name));
  if (const auto address = Address::from_hex(name)) doubts_.insert(*address);
  return {};
}

Result<void> FileStore::make_durable() { return apply(DiskBatch().sync_file_system(root_)); }

Result<std::set<Address>> FileStore::list(std::uint8_t part) {
  std::set<Address> addresses;
  for (unsigned shard = part; shard < shard_count; shard += 16) {
    const std::vector<Address> sorted = TRY(shards_.list(shard)).sorted;
    addresses.insert(sorted.begin(), sorted.end());
  }
  return addresses;
}

Result<bool> FileStore::is_empty() {
  for (unsigned shard = 0; shard < shard_count; ++shard) {
    const Shards::Listing listing = TRY(shards_.list(shard));
    if (!listing.sorted.empty() || listing.refusals.count > 0) return false;
  }
  return true;
}

Refusals FileStore::refusals() const {
  Refusals all = strangers_;
  all.add(index_.refusals());
  return all;
}

}  // namespace restante::chunks
