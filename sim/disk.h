#pragma once

#include "io/clock.h"
#include "io/disk.h"

namespace restante::sim {

class FileSystem;
class Process;

// A process's way to its host's FileSystem. Every step takes time, so a crash can fall between any two,
// and with FaultOdds::disk_error any read, write or sync can fail.
class SimDisk final : public Disk {
 public:
  explicit SimDisk(Process& process) : process_(process) {}

  Result<void> apply(const DiskBatch& batch) override;
  std::vector<Result<std::string>> read(std::span<const FileRange> ranges) override;
  Result<std::uint64_t> size_of(const std::string& path) override;
  std::vector<Result<FileStatus>> status(std::span<const std::string> paths) override;
  Result<std::uint64_t> space_of(const std::string& path) override;
  Result<std::vector<DirectoryEntry>> list(const std::string& directory) override;
  Result<void> list_in_pages(const std::string& directory, const PageVisitor& visit) override;
  std::unique_ptr<ScratchFile> make_scratch_file() override;
  Result<std::uint64_t> free_bytes(const std::string& directory) override;
  Result<bool> exists(const std::string& path) override;
  Result<std::unique_ptr<FileLock>> lock(const std::string& path) override;
  Result<std::unique_ptr<FileLock>> lock_volume(const std::string& directory) override;
  Result<std::unique_ptr<LogFile>> open_log(const std::string& path, Site site) override;
  Result<std::unique_ptr<Kv>> open_kv(const std::string& directory) override;

 private:
  class InPlace;
  class Scratch;

  FileSystem& files();
  void take_time(Duration usual);
  bool breaks();
  Result<void> change(const DiskBatch::Step& step);
  Result<void> write(const DiskBatch::Step& step);
  Result<void> sync(const DiskBatch::Step& step);
  Result<std::string> read_range(const FileRange& range);

  Process& process_;
};

}  // namespace restante::sim
