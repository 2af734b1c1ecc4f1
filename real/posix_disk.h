#pragma once

#include "io/disk.h"
#include "real/loop.h"

namespace restante::real {

// A whole batch is one trip to the worker pool.
class PosixDisk final : public Disk {
 public:
  explicit PosixDisk(Loop& loop) : loop_(loop) {}

  Result<void> apply(const DiskBatch& batch) override;
  std::vector<Result<std::string>> read(std::span<const FileRange> ranges) override;
  Result<std::uint64_t> size_of(const std::string& path) override;
  std::vector<Result<FileStatus>> status(std::span<const std::string> paths) override;
  Result<std::uint64_t> space_of(const std::string& path) override;
  Result<std::vector<DirectoryEntry>> list(const std::string& directory) override;
  Result<void> list_in_pages(const std::string& directory, const PageVisitor& visit) override;
  std::unique_ptr<ScratchFile> make_scratch_file() override;
  Result<std::uint64_t> free_bytes(const std::string& directory) override;
  Result<std::uint64_t> free_inodes(const std::string& directory) override;
  Result<bool> exists(const std::string& path) override;
  Result<std::unique_ptr<FileLock>> lock(const std::string& path) override;
  Result<std::unique_ptr<FileLock>> lock_volume(const std::string& directory) override;
  Result<std::unique_ptr<LogFile>> open_log(const std::string& path, Site site) override;
  Result<std::unique_ptr<Kv>> open_kv(const std::string& directory) override;

 private:
  struct Room {
    std::uint64_t bytes = 0;
    std::uint64_t inodes = 0;
  };

  Result<Room> room_in(const std::string& directory);

  Loop& loop_;
  Room room_;
  std::string room_directory_;
  Instant room_holds_until_;
};

}  // namespace restante::real
