#include "real/posix_disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>

#include "real/lmdb_kv.h"

namespace restante::real {
namespace {

using Action = DiskBatch::Action;

// Linux reports a failed write-back reliably only to descriptors that were open when it failed. So a file
// is synced through the descriptor that wrote it, and a file system through one opened before the writes.
class BatchRun {
 public:
  Result<void> run(const DiskBatch& batch) {
    for (const DiskBatch::Step& step : batch.steps()) {
      if (step.action != Action::sync_file_system || witnesses_.contains(step.path)) continue;
      if (auto opened = open_path(step.path, O_DIRECTORY)) witnesses_.emplace(step.path, std::move(*opened));
    }
    for (const DiskBatch::Step& step : batch.steps()) TRY(perform(step));
    return {};
  }

 private:
  Result<void> perform(const DiskBatch::Step& step) {
    const char* path = step.path.c_str();
    switch (step.action) {
      case Action::make_directory:
        return make_directory(step.path);
      case Action::create:
        return write(step, O_CREAT | O_EXCL);
      case Action::append:
        return write(step, O_APPEND);
      case Action::rename:
        written_path_.clear();
        if (::rename(path, step.new_path.c_str()) != 0) return system_failure(step.path);
        return {};
      case Action::remove:
        written_path_.clear();
        if (std::remove(path) != 0 && errno != ENOENT) return system_failure(step.path);
        return {};
      case Action::sync_file:
        if (step.path != written_path_) TRY(write(step, O_APPEND));
        return synced(::fdatasync(written_.get()), step.path);
      case Action::sync_directory:
        return synced(::fsync(TRY(open_path(step.path, O_DIRECTORY)).get()), step.path);
      case Action::sync_file_system:
        if (!witnesses_.contains(step.path))
          witnesses_.emplace(step.path, TRY(open_path(step.path, O_DIRECTORY)));
        return synced(::syncfs(witnesses_.at(step.path).get()), step.path);
    }
    return fail(Errc::invalid);
  }

  static Result<void> make_directory(const std::string& path) {
    if (::mkdir(path.c_str(), 0700) == 0) return {};
    const int cause = errno;
    if (open_path(path, O_DIRECTORY | O_PATH)) return {};
    return system_failure(path, cause);
  }

  Result<void> write(const DiskBatch::Step& step, int flags) {
    written_ = TRY(open_path(step.path, O_WRONLY | flags));
    written_path_ = step.path;
    return write_all(written_, step.bytes, step.path);
  }

  static Result<void> synced(int status, std::string_view path) {
    if (status == 0) return {};
    return fail(Errc::outcome_unknown, "cannot sync " + system_failure(path).error().message);
  }

  std::string written_path_;
  Descriptor written_;
  std::map<std::string, Descriptor> witnesses_;
};

Result<std::string> read_range(const FileRange& range) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const Descriptor file = TRY(open_path(range.path, O_RDONLY | O_NONBLOCK));
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return system_failure(range.path);
  if (!S_ISREG(status.st_mode)) return fail(Errc::invalid, range.path + ": not a regular file");

  const auto size = static_cast<std::uint64_t>(status.st_size);
  std::string bytes(std::min(range.length, size - std::min(size, range.offset)), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = uninterrupted([&] {
      return ::pread(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(range.offset + done));
    });
    if (count < 0) return system_failure(range.path);
    if (count == 0) bytes.resize(done);
    done += static_cast<std::size_t>(count);
  }
  return bytes;
}

Result<std::vector<DirectoryEntry>> list_directory(const std::string& directory) {
  std::vector<DirectoryEntry> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    DirectoryEntry& listed = entries.emplace_back(entry->path().filename());
    std::error_code vanished;
    if (entry->is_symlink(vanished)) continue;
    if (entry->is_regular_file(vanished)) listed.kind = DirectoryEntry::Kind::file;
    if (entry->is_directory(vanished)) listed.kind = DirectoryEntry::Kind::directory;
  }
  if (error) return system_failure(directory, error.value());
  return entries;
}

class PosixFileLock final : public FileLock {
 public:
  explicit PosixFileLock(Descriptor file) : file_(std::move(file)) {}

 private:
  Descriptor file_;
};

}  // namespace

Result<void> PosixDisk::apply(const DiskBatch& batch) {
  return offload([&] { return BatchRun().run(batch); });
}

std::vector<Result<std::string>> PosixDisk::read(std::span<const FileRange> ranges) {
  return offload([&] {
    std::vector<Result<std::string>> answers;
    for (const FileRange& range : ranges) answers.push_back(read_range(range));
    return answers;
  });
}

Result<std::uint64_t> PosixDisk::size_of(const std::string& path) {
  return offload([&]() -> Result<std::uint64_t> {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return system_failure(path);
    if (!S_ISREG(status.st_mode)) return fail(Errc::invalid, path + " is not a regular file");
    return status.st_size;
  });
}

Result<std::vector<DirectoryEntry>> PosixDisk::list(const std::string& directory) {
  return offload([&] { return list_directory(directory); });
}

Result<std::uint64_t> PosixDisk::free_bytes(const std::string& directory) {
  struct statvfs status{};
  if (::statvfs(directory.c_str(), &status) != 0) return system_failure(directory);
  return status.f_bavail * status.f_frsize;
}

Result<std::unique_ptr<FileLock>> PosixDisk::lock(const std::string& path) {
  return offload([&]() -> Result<std::unique_ptr<FileLock>> {
    Descriptor file = TRY(open_path(path, O_RDWR | O_CREAT));
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return system_failure(path);
    return std::make_unique<PosixFileLock>(std::move(file));
  });
}

Result<std::unique_ptr<Kv>> PosixDisk::open_kv(const std::string& directory) {
  return open_lmdb(loop_, directory);
}

}  // namespace restante::real
