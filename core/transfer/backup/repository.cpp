#include "core/transfer/backup/repository.h"

#include <fmt/core.h>

#include <ranges>

#include "core/coord/interruption.h"

namespace restante::transfer {
namespace {

constexpr std::size_t batch_bytes = 16UZ << 20;
constexpr std::size_t batch_chunks = 4096;
constexpr std::uint64_t max_snapshot_bytes = 1ULL << 30;
constexpr std::uint64_t bytes_per_inode = 64U << 10;  // About a message.
constexpr std::size_t hash_bytes = sizeof(chunks::Address);

Result<Stored> store_in_chunks(std::string_view bytes,
                               const std::function<Result<void>(const chunks::Chunk&)>& store) {
  Stored stored;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), chunks::max_chunk_bytes))) {
    const std::string_view chunk = bytes.substr(0, chunks::max_chunk_bytes);
    stored.push_back(chunks::Address::of(chunk));
    TRY(store({stored.back(), chunk}));
  }
  return stored;
}

}  // namespace

Result<Repository> Repository::open(Disk& disk, const std::string& root) {
  Repository repository(disk, root);
  const Result<FileStatus> marker = disk.status_of(repository.snapshots());
  if (failed_with(marker, Errc::not_found)) return fail(Errc::not_found, root + " holds no backups");
  TRY(marker);
  return repository;
}

std::string Repository::path_of(std::uint64_t number) const {
  return fmt::format("{}/{}", snapshots(), number);
}

Result<std::vector<std::uint64_t>> Repository::numbers() {
  std::vector<std::uint64_t> numbers;
  for (const DirectoryEntry& entry : TRY(disk_->list(snapshots()))) {
    if (const auto number = parse_number<std::uint64_t>(entry.name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

Result<Snapshot> Repository::read_snapshot(std::uint64_t number) {
  const Result<std::string> file = disk_->read_one({path_of(number), 0, max_snapshot_bytes});
  if (failed_with(file, Errc::not_found))
    return fail(Errc::not_found, fmt::format("there is no snapshot {}", number));
  if (!file) return std::unexpected(file.error());
  const std::string_view record =
      std::string_view(*file).substr(0, file->size() - std::min(file->size(), hash_bytes));
  if (file->substr(record.size()) != chunks::Address::of(record).view())
    return fail(Errc::corrupt, path_of(number) + " fails its checksum");
  return codec::decode<Snapshot>(record);
}

Result<std::map<std::string, Repository::Found>> Repository::newest_accounts(
    const std::set<std::string>& wanted,
    const std::function<Result<void>(std::uint64_t, const Error&)>& on_damage) {
  std::map<std::string, Found> newest;
  const std::vector<std::uint64_t> all = TRY(numbers());
  for (const std::uint64_t number : all | std::views::reverse) {
    const Result<Snapshot> snapshot = read_snapshot(number);
    TRY(tolerate(Errc::corrupt, snapshot));
    if (!snapshot) {
      TRY(on_damage(number, snapshot.error()));
      continue;
    }
    for (const auto& [name, account] : snapshot->accounts) {
      if (wanted.empty() || wanted.contains(name)) newest.try_emplace(name, Found{number, account});
    }
    if (wanted.empty() ? snapshot->selection.empty() : newest.size() == wanted.size()) break;
  }
  return newest;
}

std::vector<chunks::Content> Repository::read_chunks(std::span<const chunks::Address> addresses) {
  return read_from(addresses, true);
}

std::vector<chunks::Content> Repository::read_from(std::span<const chunks::Address> addresses,
                                                   bool also_packs) {
  const chunks::Shards shards(*disk_, root_);
  const auto file_of = [&](const chunks::Address& address) { return shards.path_of(address); };
  std::vector<FileRange> files;
  files.reserve(addresses.size());
  for (const chunks::Address& address : addresses)
    files.push_back({file_of(address), 0, chunks::max_chunk_bytes + 1});
  std::vector<chunks::Content> contents = disk_->read(files);
  chunks::check_hashes(addresses, contents, file_of);
  bool is_current = false;
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (contents[i]) continue;
    if (chunks::Content packed = also_packs ? read_packed(addresses[i], is_current) : fail(Errc::not_found);
        !failed_with(packed, Errc::not_found))
      contents[i] = std::move(packed);
    if (!failed_with(contents[i], Errc::not_found) && !failed_with(contents[i], Errc::invalid)) continue;
    contents[i] = relied_on_ && !disk_->status_of(path_of(*relied_on_))
                      ? fail(Errc::io, fmt::format("snapshot {} has gone meanwhile", *relied_on_))
                      : fail(Errc::corrupt, "the chunk " + addresses[i].hex() + " is missing");
  }
  return contents;
}

// A backup may have added its pack since the last look, or a prune have moved it into another.
chunks::Content Repository::read_packed(const chunks::Address& address, bool& is_current) {
  chunks::Content content = packs_->read(address);
  if (failed_with(content, Errc::not_found) && packs_->may_have(prefix_of(address))) is_current = false;
  while (!content && !is_current) {
    is_current = !TRY(packs_->look());
    if (!is_current) content = packs_->read(address);
  }
  return content;
}

Result<std::string> Repository::read_bytes(const Stored& stored) {
  std::string bytes;
  for (chunks::Content& content : read_chunks(stored)) bytes += TRY(std::move(content));
  return bytes;
}

Result<bool> Repository::has_mail(const chunks::Address& address) {
  if (!packs_->has_looked()) TRY(packs_->look());
  if (packs_->may_have(prefix_of(address))) return true;
  return disk_->exists(chunks::Shards(*disk_, root_).path_of(address));
}

std::vector<std::string> Repository::packs_without_table() const {
  std::vector<std::string> paths;
  for (const PackShelf::Pack& pack : packs_->packs()) {
    if (!pack.is_gone && !pack.has_table) paths.push_back(packs_->path_of(pack.name));
  }
  return paths;
}

Result<std::string> Repository::read_record(const Stored& stored) {
  std::string bytes;
  for (const chunks::Address& address : stored) {
    if (const auto found = unwritten_.find(address); found != unwritten_.end()) {
      bytes += found->second;
    } else {
      bytes += TRY(std::move(read_from({&address, 1}, false).front()));
    }
  }
  return bytes;
}

// Without the marker, a prune that is pointed at a mail store would take all its chunks for garbage.
Result<std::unique_ptr<RepositoryWriter>> RepositoryWriter::open(Disk& disk, const std::string& root,
                                                                 bool creates) {
  const Result<Repository> found = Repository::open(disk, root);
  if (!found && !(creates && failed_with(found, Errc::not_found))) return std::unexpected(found.error());
  Repository reader(disk, root);
  if (!found) {
    TRY(disk.apply(DiskBatch().make_directory(root)));
    if (std::ranges::any_of(TRY(disk.list(root)), [](const auto& it) { return it.name != "lost+found"; }))
      return fail(Errc::exists, root + " is not empty, and holds no backups");
    TRY(disk.apply(DiskBatch().make_directory(reader.snapshots())));
  }
  // Before the chunk store's names, so that no power cut leaves those alone.
  TRY(disk.apply(DiskBatch().sync_directory(root)));
  Result<std::unique_ptr<chunks::FileStore>> files = chunks::FileStore::open(disk, root);
  if (failed_with(files, Errc::busy)) return fail(Errc::busy, "a backup or a prune is running in " + root);
  if (!files) return std::unexpected(files.error());
  return std::make_unique<RepositoryWriter>(std::move(reader), *std::move(files));
}

Result<Stored> RepositoryWriter::add(std::string_view record) {
  TRY(health_);
  return store_in_chunks(record, [this](const chunks::Chunk& chunk) -> Result<void> {
    if (reader_.unwritten_.try_emplace(chunk.address, chunk.bytes).second)
      unwritten_bytes_ += chunk.bytes.size();
    return unwritten_bytes_ >= batch_bytes || reader_.unwritten_.size() >= batch_chunks ? flush()
                                                                                        : Result<void>();
  });
}

Result<Stored> RepositoryWriter::add_mail(std::string_view bytes) {
  TRY(health_);
  return store_in_chunks(bytes, [this](const chunks::Chunk& chunk) -> Result<void> {
    if (!packs().has_looked()) health_ = without_value(packs().look());
    // It reads the copy that is there, so a full backup mends a damaged one.
    if (health_ && !packs().read(chunk.address)) mail_.add(chunk.address, std::string(chunk.bytes));
    if (health_ && mail_.is_full()) health_ = write_mail(std::exchange(mail_, {}));
    return health_;
  });
}

// Release 0.1.0 gave each message a file of its own. That stays its place.
Result<void> RepositoryWriter::write_mail(const ChunkBatch& batch) {
  const chunks::Shards shards(*reader_.disk_, reader_.root_);
  std::vector<chunks::Chunk> loose;
  std::vector<chunks::Chunk> packed;
  for (const chunks::Chunk& chunk : batch.chunks())
    (TRY(reader_.disk_->exists(shards.path_of(chunk.address))) ? loose : packed).push_back(chunk);
  if (!loose.empty()) TRY(files_->put(loose, keep_free_));
  if (packed.empty()) return {};
  TRY(check_inodes(1));
  return without_value(packs().write(packed, *files_, keep_free_));
}

Result<void> RepositoryWriter::check_inodes(std::size_t files) const {
  if (keep_free_ == 0) return {};
  const std::uint64_t free = TRY(reader_.disk_->free_inodes(reader_.root_));
  const std::uint64_t needed = files + keep_free_ / bytes_per_inode;
  if (free >= needed) return {};
  return fail(Errc::no_space, fmt::format("the disk of {} is full: {} inodes are free, {} are needed",
                                          reader_.root_, free, needed));
}

Result<void> RepositoryWriter::flush() {
  TRY(health_);
  std::vector<chunks::Chunk> batch;
  batch.reserve(reader_.unwritten_.size());
  for (const auto& [address, bytes] : reader_.unwritten_) batch.push_back({address, bytes});
  health_ = check_inodes(batch.size());
  if (health_) health_ = files_->put(batch, keep_free_);
  reader_.unwritten_.clear();
  unwritten_bytes_ = 0;
  return health_;
}

Result<std::uint64_t> RepositoryWriter::commit(const Snapshot& snapshot) {
  TRY(flush());
  health_ = write_mail(std::exchange(mail_, {}));
  if (health_) health_ = packs().make_durable();
  TRY(health_);
  TRY(coord::may_be_interrupted<"transfer.before_snapshot">());
  const std::vector<std::uint64_t> numbers = TRY(reader_.numbers());
  const std::uint64_t number = numbers.empty() ? 1 : numbers.back() + 1;
  std::string file = codec::encode(snapshot);
  file += chunks::Address::of(file).view();
  const std::string draft = files_->new_draft();
  DiskBatch batch;
  batch.create(draft, file).sync_file(draft).rename(draft, reader_.path_of(number));
  batch.sync_directory(reader_.snapshots());
  TRY(reader_.disk_->apply(batch));
  return number;
}

Result<void> RepositoryWriter::forget(std::span<const std::uint64_t> numbers) {
  DiskBatch batch;
  for (const std::uint64_t number : numbers) batch.remove(reader_.path_of(number));
  return reader_.disk_->apply(batch.sync_directory(reader_.snapshots()));
}

}  // namespace restante::transfer
