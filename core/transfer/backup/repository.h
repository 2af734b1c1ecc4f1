#pragma once

#include "core/chunks/file_store.h"
#include "core/transfer/backup/chunk_batch.h"
#include "core/transfer/backup/pack_shelf.h"
#include "core/transfer/backup/records.h"

// A directory that holds backups:
//
//   ROOT/restante-snapshots/N   A Snapshot and its hash. The directory marks ROOT as a repository.
//   ROOT/packs/                 The bytes of messages, which seldom go.
//   ROOT/chunks/ and the rest   A chunk store for the records, whose lock keeps backups and prunes apart.
namespace restante::transfer {

// The reading side. It takes no lock and writes nothing, so it works on read-only media and beside a backup.
// A missing or damaged chunk is Errc::corrupt.
class Repository {
 public:
  // Errc::not_found unless `root` is one.
  static Result<Repository> open(Disk& disk, const std::string& root);

  Result<std::vector<std::uint64_t>> numbers();  // Of its snapshots, the oldest first.
  Result<Snapshot> read_snapshot(std::uint64_t number);

  // Each account as its newest snapshot has it. Unless some are `wanted`, one of the whole store ends
  // the search. A damaged snapshot is passed over if `on_damage` succeeds.
  struct Found {
    std::uint64_t number = 0;
    Snapshot::Account account;
  };
  Result<std::map<std::string, Found>> newest_accounts(
      const std::set<std::string>& wanted,
      const std::function<Result<void>(std::uint64_t, const Error&)>& on_damage);

  // From now on, a missing chunk is Errc::io once its snapshot has gone: it was pruned, or its disk taken.
  Result<AccountImage> image_of(const Found& found) {
    relied_on_ = found.number;
    return read<AccountImage>(found.account.image);
  }

  std::vector<chunks::Content> read_chunks(std::span<const chunks::Address> addresses);
  template <class Record>
  Result<Record> read(const Stored& stored) {
    return codec::decode<Record>(TRY(read_record(stored)));
  }

  Result<std::string> read_bytes(const Stored& stored);   // Of mail.
  Result<bool> has_mail(const chunks::Address& address);  // It reads no mail, so that may be damaged.
  // Among the packs that it has looked at.
  std::vector<std::string> packs_without_table() const;

 private:
  friend class RepositoryWriter;

  Repository(Disk& disk, std::string root)
      : disk_(&disk), root_(std::move(root)), packs_(std::make_unique<PackShelf>(disk, root_)) {}
  std::string snapshots() const { return root_ + "/restante-snapshots"; }
  std::string path_of(std::uint64_t number) const;
  Result<std::string> read_record(const Stored& stored);
  std::vector<chunks::Content> read_from(std::span<const chunks::Address> addresses, bool also_packs);
  chunks::Content read_packed(const chunks::Address& address, bool& is_current);

  Disk* disk_;
  std::string root_;
  std::unique_ptr<PackShelf> packs_;
  std::optional<std::uint64_t> relied_on_;
  std::map<chunks::Address, std::string> unwritten_;  // Of its writer.
};

//   After      Durable                   A reader sees          Who cleans up
//   1 chunks   chunks of no snapshot     the earlier snapshots  a prune; or the next backup uses them
//   2 draft    and a draft               the same               the next writer
//   3 rename   the snapshot              it too                 nobody
//
// No step changes a chunk that is sound, or an earlier snapshot.
class RepositoryWriter : Pinned {
 public:
  // With `creates`, `root` may also be an empty directory, or be missing.
  //   Errc::busy    A backup or a prune is running.
  //   Errc::exists  It holds something else.
  static Result<std::unique_ptr<RepositoryWriter>> open(Disk& disk, const std::string& root, bool creates);
  RepositoryWriter(Repository reader, std::unique_ptr<chunks::FileStore> files)
      : reader_(std::move(reader)), files_(std::move(files)) {}

  Repository& reader() { return reader_; }  // It also finds the records that have been added.
  // From now on, a write is Errc::no_space if it would leave less of the disk, or too few inodes to use that.
  void keep_free(std::uint64_t bytes) { keep_free_ = bytes; }
  // After a failure of any of these, all later calls fail.
  Result<Stored> add(std::string_view record);
  Result<Stored> add_mail(std::string_view bytes);
  Result<std::uint64_t> commit(const Snapshot& snapshot);  // Durable on success, with all that was added.
  const Result<void>& health() const { return health_; }

  // Durable on success, also for those that a killed process has removed.
  Result<void> forget(std::span<const std::uint64_t> numbers);
  chunks::FileStore& files() { return *files_; }
  PackShelf& packs() { return *reader_.packs_; }

 private:
  Result<void> check_inodes(std::size_t files) const;
  Result<void> flush();
  Result<void> write_mail(const ChunkBatch& batch);

  Repository reader_;
  std::unique_ptr<chunks::FileStore> files_;
  std::size_t unwritten_bytes_ = 0;
  ChunkBatch mail_;
  std::uint64_t keep_free_ = 0;
  Result<void> health_;
};

}  // namespace restante::transfer
